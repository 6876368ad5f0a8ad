// From the lines of encoded changes to blocks, as the tuples of a binary COPY. Postgres has one core for a COPY, so what
// can be done here is. JSON is moved byte for byte.
import { BLOCK_ROWS, FIELD_DELIMITER } from "../../model/changes.js";
import { AuditError } from "../../model/errors.js";
import { integerKey, slotsOf } from "../../model/slots.js";
import { BinaryArray, integerArray, NULL_FIELD } from "../database/binary-array.js";

export const BLOCK_COLUMNS =
  "archive.blocks (batch_id, first_seq, table_id, period, slots, ops, paired_by, partial, keys, before, after, changed_columns)";

export interface Placement {
  batches: { id: string; version: number }[];
  tableId: number;
  partition: number;
}

const COLUMNS = 12;
/** A block ends with the change that takes it past this, since reading one change unpacks them all. */
const BLOCK_BYTES = 2 ** 18;
const SHORT_BYTES = 20;
const [DELIMITER, NEWLINE, ZERO] = [FIELD_DELIMITER.charCodeAt(0), 0x0a, 0x30];
const BOOLEANS = Buffer.from([0, 1]);

/** Each piece holds whole tuples. */
export async function* blockTuples(pieces: AsyncIterable<Buffer>, placement: Placement): AsyncGenerator<Buffer> {
  const packer = new Packer(placement);
  let held: Buffer[] = [];
  for await (const piece of pieces) {
    const end = piece.lastIndexOf(NEWLINE) + 1;
    if (end > 0) {
      packer.read(Buffer.concat([...held, piece.subarray(0, end)]));
      held = [];
      yield* packer.tuples.splice(0);
    }
    if (end < piece.length) held.push(piece.subarray(end));
  }
  if (held.length > 0) throw malformed();
  packer.endBlock();
  yield* packer.tuples;
}

class Packer {
  readonly tuples: Buffer[] = [];
  private readonly batchIds: Map<number, bigint>;
  private readonly ops = new BinaryArray("char");
  private readonly pairedBy = new BinaryArray("char");
  private readonly partial = new BinaryArray("boolean");
  private readonly keys = new BinaryArray("text");
  private readonly before = new BinaryArray("jsonb");
  private readonly after = new BinaryArray("jsonb");
  private readonly changedColumns = new BinaryArray("text");
  private block = { version: -1, firstSeq: 0, rows: 0, bytes: 0 };
  /** Of the block's keys. `null` once it has one that is no integer. */
  private numbers: number[] | null = [];
  private lines: Buffer = Buffer.alloc(0);
  private at = 0;
  private lineEnd = 0;

  constructor(private readonly placement: Placement) {
    this.batchIds = new Map(placement.batches.map(({ id, version }) => [version, BigInt(id)]));
  }

  read(lines: Buffer): void {
    [this.lines, this.at] = [lines, 0];
    while (this.at < lines.length) {
      const start = this.at;
      this.lineEnd = lines.indexOf(NEWLINE, start);
      this.place(this.integer(), this.integer());
      this.text(this.ops);
      this.text(this.pairedBy);
      const isPartial = this.integer();
      this.partial.add(BOOLEANS, isPartial, isPartial + 1);
      this.key();
      this.text(this.before);
      this.text(this.after);
      this.text(this.changedColumns, NEWLINE);
      this.block.rows++;
      this.block.bytes += this.at - start;
    }
  }

  endBlock(): void {
    const { version, firstSeq, rows } = this.block;
    if (rows === 0) return;
    const batchId = this.batchIds.get(version);
    if (batchId === undefined) throw malformed();
    const { tableId, partition } = this.placement;
    const head = Buffer.alloc(36);
    let at = head.writeInt16BE(COLUMNS);
    at = head.writeBigInt64BE(batchId, head.writeInt32BE(8, at));
    at = head.writeInt32BE(firstSeq, head.writeInt32BE(4, at));
    at = head.writeInt32BE(tableId, head.writeInt32BE(4, at));
    head.writeInt16BE(partition, head.writeInt32BE(2, at));
    const slots = this.numbers?.length ? integerArray(slotsOf(tableId, this.numbers)) : NULL_FIELD;
    const arrays = [this.ops, this.pairedBy, this.partial, this.keys, this.before, this.after, this.changedColumns];
    this.tuples.push(Buffer.concat([head, slots, ...arrays.map((array) => array.take())]));
    [this.block.rows, this.numbers] = [0, []];
  }

  /** Starts a block, unless this change goes on from the last one and has room beside it. */
  private place(version: number, seq: number): void {
    const { block } = this;
    const follows = block.version === version && block.firstSeq + block.rows === seq;
    if (follows && block.rows > 0 && seq % BLOCK_ROWS !== 1 && block.bytes < BLOCK_BYTES) return;
    this.endBlock();
    this.block = { version, firstSeq: seq, rows: 0, bytes: 0 };
  }

  private integer(): number {
    const { lines } = this;
    let [at, value] = [this.at, 0];
    for (let byte; (byte = lines[at] ?? 0) >= ZERO; at++) value = value * 10 + byte - ZERO;
    if (at === this.at || lines[at] !== DELIMITER) throw malformed();
    this.at = at + 1;
    return value;
  }

  private key(): void {
    const start = this.at;
    this.text(this.keys);
    if (!this.numbers || this.at === start + 1) return;
    const number = integerKey(this.lines.toString("latin1", start, this.at - 1));
    if (number === null) this.numbers = null;
    else this.numbers.push(number);
  }

  private text(array: BinaryArray, ending = DELIMITER): void {
    const { lines } = this;
    // JSON escapes both the delimiter and the newline. Most fields are short, and a call would cost more than a loop.
    let end = this.at;
    for (const far = end + SHORT_BYTES; end < far && (lines[end] ?? 0) > NEWLINE;) end++;
    if ((lines[end] ?? 0) > NEWLINE) end = lines.indexOf(ending, end);
    if (lines[end] !== ending || end > this.lineEnd) throw malformed();
    array.add(lines, this.at, end);
    this.at = end + 1;
  }
}

function malformed(): AuditError {
  return new AuditError(
    "internal",
    "A change was not encoded as expected, and nothing was stored. Please report this.",
  );
}
