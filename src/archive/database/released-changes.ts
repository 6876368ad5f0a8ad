// Moves the changes of release 0.1.0, which has a Postgres row for each, into blocks. Each step is a transaction, and
// the last block that was stored says where the next begins, so it can be stopped at any time and run again.
import type { Queryable, Transaction } from "./database.js";
import { onlyRow, valueOf } from "./expressions.js";
import { sql } from "./kysely.js";

export interface MoveProgress {
  moved: number;
  total: number;
  /** Batches that were moved as they were, and did not match their ledger entries then either. */
  altered: number[];
}

export interface MoveOptions {
  onProgress?: (progress: MoveProgress) => void;
  changesInAStep?: number;
}

const CHANGES_IN_A_STEP = 200_000;

/**
 * Every view and function of `audit` asks `own_grants`, so none gives an answer that lacks the rows still to be moved.
 * IMMUTABLE has it called when a query is planned: a join that finds no block would never call it.
 */
const CLOSE = `
  CREATE FUNCTION archive.refuse_while_moving() RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
  BEGIN
    RAISE 'The archive is being upgraded, and answers again when "delta-audit migrate" has finished.' USING ERRCODE = 'DA409';
  END $$;
  CREATE OR REPLACE VIEW archive.own_grants AS
    SELECT NULL::integer AS table_id, true AS sees_values WHERE archive.refuse_while_moving();
  DROP TRIGGER guard_new ON archive.blocks`;

const CHECK_BATCH = `
  CREATE FUNCTION archive.moved_batch_is_intact(batch bigint, in_period smallint) RETURNS boolean
  LANGUAGE plpgsql STABLE AS $$
  DECLARE
    stored record := archive.rows_digest(batch, in_period);
  BEGIN
    IF (stored.digest, stored.rows) = (SELECT digest, rows FROM archive.moved_digests WHERE id = batch LIMIT 1) THEN
      RETURN true;
    END IF;
    -- An archive that was tampered with is upgraded as it is, so that verify goes on saying so.
    IF EXISTS (
      SELECT FROM (
        SELECT seq, op, paired_by, partial, changed_columns, key, before::text, after::text, sealed_hash,
          coalesce(salt, '00000000-0000-0000-0000-000000000000')
        FROM archive.released_changes WHERE (batch_id, period) = (batch, in_period)
        EXCEPT ALL
        SELECT seq, op, x.paired_by, x.partial, x.changed_columns, s.key, s.before::text, s.after::text, sealed_hash, salt
        FROM (SELECT * FROM archive.stored_changes WHERE (batch_id, period) = (batch, in_period)) x
        JOIN (SELECT s.* FROM archive.blocks k, archive.salted_changes(k) s WHERE (batch_id, period) = (batch, in_period)) s
          USING (seq)) lost)
    THEN
      RAISE 'The blocks of batch % are not as its rows were. The rows are still there. Please report this.', batch
        USING ERRCODE = 'DA409';
    END IF;
    RETURN false;
  END $$;

  CREATE TABLE archive.moved_digests AS
  SELECT b.id, b.rows, l.digest, c.table_id
  FROM archive.batches b
  JOIN archive.commits c ON c.id = b.commit_id
  LEFT JOIN archive.ledger l ON (l.table_id, l.generation, l.version) = (c.table_id, c.generation, c.version)
    AND l.kind = CASE WHEN b.is_baseline THEN 'baseline' ELSE 'capture' END
  WHERE b.rows > 0;
  CREATE INDEX ON archive.moved_digests (id);
  ANALYZE archive.moved_digests;

  -- Processes that start together take turns at the steps.
  CREATE TABLE archive.move_progress AS
  SELECT 0::bigint AS moved, coalesce(sum(rows), 0)::bigint AS total FROM archive.moved_digests`;

/** A value that Postgres has compressed can be a thousand times larger than it is stored. */
const bytesOf = (value: string): string =>
  `CASE WHEN pg_column_compression(${value}) IS NULL THEN coalesce(pg_column_size(${value}), 0) ELSE length(${value}::text) END`;

const unlessAllNull = (column: string): string => `CASE WHEN count(${column}) > 0 THEN array_agg(${column}) END`;

/** A batch is checked when the move goes past it, and a partition is dropped when all its batches are. */
const MOVE = `
  CREATE FUNCTION archive.move_released_changes(most integer, OUT moved bigint, OUT altered bigint[])
  LANGUAGE plpgsql SET jit = off SET enable_seqscan = off SET enable_bitmapscan = off SET work_mem = '32MB' AS $$
  DECLARE
    part regclass := (SELECT min(inhrelid) FROM pg_inherits WHERE inhparent = 'archive.released_changes'::regclass);
    in_period smallint;
    batch bigint;
    done bigint;
    following record;
    piece record;
  BEGIN
    moved := 0;
    altered := '{}';
    EXECUTE format('SELECT period FROM %s ORDER BY batch_id LIMIT 1', part) INTO in_period;
    PERFORM archive.make_partition(in_period) WHERE in_period IS NOT NULL;
    SELECT batch_id, first_seq + cardinality(ops) - 1 INTO batch, done
    FROM archive.blocks WHERE period = in_period ORDER BY batch_id DESC, first_seq DESC LIMIT 1;

    -- A batch costs about as much as 20 changes do.
    WHILE most > 0 LOOP
      SELECT batch_id, seq INTO following FROM archive.released_changes
      WHERE period = in_period AND (batch_id, seq) > (coalesce(batch, -9223372036854775807), coalesce(done, 0))
      ORDER BY batch_id, seq LIMIT 1;
      IF batch IS NOT NULL AND batch IS DISTINCT FROM following.batch_id THEN
        altered := altered || ARRAY(SELECT batch WHERE NOT archive.moved_batch_is_intact(batch, in_period));
      END IF;
      IF following.batch_id IS NULL THEN
        EXECUTE format('DROP TABLE %s', part);
        RETURN;
      END IF;
      batch := following.batch_id;
      done := (following.seq - 1) / 10000 * 10000::bigint + 10000;

      WITH sized AS (
        SELECT seq, seq - row_number() OVER so_far AS run,
          sum(${bytesOf("before")} + ${bytesOf("after")}) OVER so_far / 262144 AS portion
        FROM archive.released_changes
        WHERE (batch_id, period) = (batch, in_period) AND seq BETWEEN following.seq AND done
        WINDOW so_far AS (PARTITION BY (seq - 1) / 250 ORDER BY seq ROWS UNBOUNDED PRECEDING)),
      spans AS (SELECT min(seq) AS first, max(seq) AS last FROM sized GROUP BY (seq - 1) / 250, run, portion ORDER BY 1),
      stored AS (
        INSERT INTO archive.blocks (batch_id, first_seq, period, seed, slots, table_id, salts, ops, paired_by, partial, keys,
          changed_columns, before, after, sealed_hashes)
        SELECT batch, first, in_period, NULL, archive.slots_of(k.table_id, k.keys), k.*
        FROM spans, LATERAL (
          SELECT coalesce((SELECT table_id FROM archive.moved_digests WHERE id = batch LIMIT 1), min(x.table_id)) AS table_id,
            string_agg(uuid_send(coalesce(salt, '00000000-0000-0000-0000-000000000000')), ''), array_agg(op),
            ${unlessAllNull("paired_by")}, array_agg(partial), ${unlessAllNull("key")} AS keys,
            ${["changed_columns", "before", "after", "sealed_hash"].map(unlessAllNull).join(", ")}
          FROM (
            SELECT * FROM archive.released_changes
            WHERE (batch_id, period) = (batch, in_period) AND seq BETWEEN first AND last ORDER BY seq) x) k
        RETURNING cardinality(ops) AS rows)
      SELECT sum(rows) AS rows INTO piece FROM stored;
      moved := moved + piece.rows;
      most := most - piece.rows - 20;
    END LOOP;
  END $$`;

/** Whether the table of the release's rows is there, and still has a partition. */
export function hasReleasedChanges(database: Queryable): Promise<boolean> {
  return valueOf(
    database,
    sql<boolean>`EXISTS (SELECT FROM pg_inherits WHERE inhparent = to_regclass('archive.released_changes'))`,
  );
}

/** `define` applies this build's views and functions, which the move uses. The first step only prepares. */
export async function moveReleasedChanges(
  transaction: Transaction,
  define: () => Promise<unknown>,
  changes = CHANGES_IN_A_STEP,
): Promise<MoveProgress | null> {
  if (await valueOf(transaction, sql<boolean>`to_regclass('archive.move_progress') IS NULL`)) {
    await define();
    await transaction.script([CLOSE, CHECK_BATCH, MOVE].join(";\n"));
    return null;
  }
  const step = await onlyRow(
    transaction,
    sql<
      Omit<MoveProgress, "total">
    >`SELECT moved, to_jsonb(altered) AS altered FROM archive.move_released_changes(${changes})`,
  );
  const soFar = await onlyRow(
    transaction,
    sql<
      Omit<MoveProgress, "altered">
    >`UPDATE archive.move_progress SET moved = moved + ${step.moved} RETURNING moved, total`,
  );
  return { ...step, ...soFar };
}

/** Run it after the views and functions are defined, so that none rests on what it drops. */
export async function dropReleasedChanges(transaction: Transaction): Promise<void> {
  await transaction.script(`
    DROP TABLE IF EXISTS archive.released_changes, archive.moved_digests, archive.move_progress;
    DROP FUNCTION IF EXISTS archive.refuse_while_moving, archive.moved_batch_is_intact, archive.move_released_changes`);
}
