// Variants in Parquet's binary form (VariantEncoding.md), whole or shredded (VariantShredding.md).
import { canonicalNumber } from "../model/json-text.js";
import * as text from "./variant-values.js";

/** A shredded value: the part that stayed binary, in base64, and the part that has a column of its own. */
type Shredded = [value: string | null, typed: Typed | null];

type Typed =
  | [type: "object", fields: [name: string, value: Shredded][]]
  | [type: "array", elements: Shredded[]]
  | [type: keyof typeof TYPED_VALUES, value: string];

const TYPED_VALUES = {
  boolean: (value: string): string => value,
  number: canonicalNumber,
  float: (value: string): string => text.ofFloat(Number(value)),
  double: (value: string): string => text.ofDouble(Number(value)),
  string: (value: string): string => text.ofString(Buffer.from(value)),
  binary: text.ofBinary,
  uuid: text.ofUuid,
  date: (value: string): string => text.ofDate(Number(value)),
  time: (value: string): string => text.ofTime(BigInt(value)),
  timestamp: (value: string): string => text.ofTimestamp(BigInt(value), 6),
  timestamp_ntz: (value: string): string => text.ofTimestampNtz(BigInt(value), 6),
  timestamp_nanos: (value: string): string => text.ofTimestamp(BigInt(value), 9),
  timestamp_ntz_nanos: (value: string): string => text.ofTimestampNtz(BigInt(value), 9),
};

export type TypedValue = keyof typeof TYPED_VALUES;

/** The staged text of a variant. */
export function variantToJson(metadata: Buffer, value: Buffer): string {
  return text.wholeVariant(decode(metadata, value, []));
}

/** The same for a shredded one. `json` is a `Shredded`. */
export function shreddedVariantToJson(metadata: Buffer, json: string): string {
  /** `undefined` for a field that the object lacks. */
  function assemble([value, typed]: Shredded): string | undefined {
    const rest = value === null ? null : Buffer.from(value, "base64");
    if (typed === null) return rest ? decode(metadata, rest, []) : undefined;
    if (typed[0] === "object") {
      const members = typed[1].flatMap(([name, field]): text.Member[] => {
        const member = assemble(field);
        return member === undefined ? [] : [[Buffer.from(name), member]];
      });
      if (!rest) return text.ofObject(members);
      if ((rest.readUInt8(0) & 3) === 2) return decode(metadata, rest, members);
    }
    if (rest || typed[0] === "object") throw new RangeError("the variant has two values");
    if (typed[0] === "array") return `[${typed[1].map((element) => assemble(element) ?? "null").join(",")}]`;
    return TYPED_VALUES[typed[0]](typed[1]);
  }
  return text.wholeVariant(assemble(JSON.parse(json) as Shredded) ?? "null");
}

/** `shredded` are further members of the object that `value` is. */
function decode(metadata: Buffer, value: Buffer, shredded: text.Member[]): string {
  const width = (metadata.readUInt8(0) >> 6) + 1;
  const names = 1 + width * (metadata.readUIntLE(1, width) + 2);
  const nameOf = (id: number): Buffer => {
    const offset = (index: number): number => names + metadata.readUIntLE(1 + width * (index + 1), width);
    return slice(metadata, offset(id), offset(id + 1) - offset(id));
  };

  // Each member has a byte of its own. Members that shared their bytes could make a few of them stand for terabytes.
  let membersLeft = value.length;

  function read(at: number): string {
    if (membersLeft-- === 0) throw new RangeError("the variant's members overlap");
    const kind = value.readUInt8(at) & 3;
    const header = value.readUInt8(at) >> 2;
    if (kind === 0) return primitive(header, value, at + 1);
    if (kind === 1) return text.ofString(slice(value, at + 1, header));
    const isObject = kind === 2;
    const countWidth = header & (isObject ? 16 : 4) ? 4 : 1;
    const offsetWidth = (header & 3) + 1;
    const idWidth = isObject ? ((header >> 2) & 3) + 1 : 0;
    const count = value.readUIntLE(at + 1, countWidth);
    const ids = at + 1 + countWidth;
    const offsets = ids + count * idWidth;
    const members = offsets + (count + 1) * offsetWidth;
    slice(value, at, members - at);
    const texts = Array.from({ length: count }, (_, index) =>
      read(members + value.readUIntLE(offsets + index * offsetWidth, offsetWidth)),
    );
    if (!isObject) return `[${texts.join(",")}]`;
    const named = texts.map((member, i): text.Member => [nameOf(value.readUIntLE(ids + i * idWidth, idWidth)), member]);
    return text.ofObject(at === 0 ? named.concat(shredded) : named);
  }
  return read(0);
}

function slice(bytes: Buffer, at: number, length: number): Buffer {
  if (length < 0 || at + length > bytes.length) throw new RangeError("the variant is cut short");
  return bytes.subarray(at, at + length);
}

function primitive(type: number, bytes: Buffer, at: number): string {
  const integer = (width: number, from = at): bigint =>
    BigInt.asIntN(
      width * 8,
      BigInt(
        `0x${Buffer.from(slice(bytes, from, width))
          .reverse()
          .toString("hex")}`,
      ),
    );
  const decimal = (width: number): string => canonicalNumber(`${integer(width, at + 1)}e-${bytes.readUInt8(at)}`);
  const sized = (): Buffer => slice(bytes, at + 4, bytes.readUInt32LE(at));
  // prettier-ignore
  switch (type) {
    case 0: return "null";
    case 1: return "true";
    case 2: return "false";
    case 3: case 4: case 5: case 6: return String(integer(2 ** (type - 3)));
    case 7: return text.ofDouble(bytes.readDoubleLE(at));
    case 8: case 9: case 10: return decimal(2 ** (type - 6));
    case 11: return text.ofDate(bytes.readInt32LE(at));
    case 12: return text.ofTimestamp(integer(8), 6);
    case 13: return text.ofTimestampNtz(integer(8), 6);
    case 14: return text.ofFloat(bytes.readFloatLE(at));
    case 15: return text.ofBinary(sized().toString("base64"));
    case 16: return text.ofString(sized());
    case 17: return text.ofTime(integer(8));
    case 18: return text.ofTimestamp(integer(8), 9);
    case 19: return text.ofTimestampNtz(integer(8), 9);
    case 20: return text.ofUuid(slice(bytes, at, 16).toString("hex").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"));
    default: throw new RangeError(`variant type ${type} is unknown`);
  }
}
