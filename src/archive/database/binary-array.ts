// An array as a field of a binary COPY, which spares Postgres the quoting of an array's text.

const TYPE_IDS = { boolean: 16, char: 18, integer: 23, text: 25, jsonb: 3802 };
/** The field's length, then dimensions, whether it has nulls, the elements' type, their number and the first subscript. */
const HEAD_BYTES = 24;
const USUAL_BYTES = 2 ** 16;
/** Below this, a loop copies faster than a call does. */
const SHORT_BYTES = 40;
const JSONB_VERSION = 1;
const NULL_LENGTH = -1;

export const NULL_FIELD = Buffer.from([0xff, 0xff, 0xff, 0xff]);

export class BinaryArray {
  private bytes = Buffer.allocUnsafe(USUAL_BYTES);
  private end = HEAD_BYTES;
  private elements = 0;
  private nulls = 0;

  constructor(private readonly type: keyof typeof TYPE_IDS) {}

  /** No bytes stand for a null. */
  add(source: Buffer, start: number, end: number): void {
    const needed = this.end + 5 + end - start;
    if (needed > this.bytes.length) this.bytes = Buffer.concat([this.bytes], needed + this.bytes.length);
    const { bytes } = this;
    this.elements++;
    if (start === end) {
      this.nulls++;
      this.end = bytes.writeInt32BE(NULL_LENGTH, this.end);
      return;
    }
    const isJsonb = this.type === "jsonb";
    let to = bytes.writeInt32BE(end - start + Number(isJsonb), this.end);
    if (isJsonb) bytes[to++] = JSONB_VERSION;
    if (end - start >= SHORT_BYTES) to += source.copy(bytes, to, start, end);
    else for (let at = start; at < end; at++) bytes[to++] = source[at] ?? 0;
    this.end = to;
  }

  /** The field, which is good until the next `add`. An array of nothing but nulls is null. */
  take(): Buffer {
    const { bytes, end, elements, nulls } = this;
    [end - 4, 1, Number(nulls > 0), TYPE_IDS[this.type], elements, 1].forEach((n, at) => bytes.writeInt32BE(n, 4 * at));
    [this.end, this.elements, this.nulls] = [HEAD_BYTES, 0, 0];
    if (bytes.length > 16 * USUAL_BYTES) this.bytes = Buffer.allocUnsafe(USUAL_BYTES);
    return nulls === elements ? NULL_FIELD : bytes.subarray(0, end);
  }
}

export function integerArray(integers: number[]): Buffer {
  const head = [HEAD_BYTES - 4 + 8 * integers.length, 1, 0, TYPE_IDS.integer, integers.length, 1];
  const field = Buffer.allocUnsafe(HEAD_BYTES + 8 * integers.length);
  [...head, ...integers.flatMap((integer) => [4, integer])].forEach((n, at) => field.writeInt32BE(n, 4 * at));
  return field;
}
