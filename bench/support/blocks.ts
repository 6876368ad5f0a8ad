/** Stores the rows of `changes`, a query of `batch_id`, `seq`, `id`, `quantity` and `is_update`, as one table's blocks. */
export function insertBlocks(tableId: number, changes: string) {
  return `
    INSERT INTO archive.blocks (batch_id, first_seq, table_id, period, ops, paired_by, partial, keys, before, after, changed_columns)
    SELECT batch_id, min(seq), ${tableId}, (SELECT archive.open_partition(${tableId})),
      array_agg(CASE WHEN is_update THEN 'u' ELSE 'i' END::"char"), array_agg('k'::"char") FILTER (WHERE is_update),
      array_agg(is_update), array_agg('{"id":' || id || '}'),
      array_agg(jsonb_build_object('quantity', quantity - 1)) FILTER (WHERE is_update),
      array_agg(jsonb_build_object('id', id, 'name', 'Customer ' || id, 'city', 'City ' || id % 500, 'quantity', quantity, 'price', 19.99)),
      array_agg('["quantity"]'::text) FILTER (WHERE is_update)
    FROM (${changes}) changes GROUP BY batch_id, (seq - 1) / 250`;
}
