// DuckDB's own JSON for a variant widens floats, prints NaN bare and escapes binary, so the text is made here.
// The binary format is Parquet's VariantEncoding.md; dates and times are spelled as Spark's `to_json` spells them.
import { isLosslessNumber, parse } from "lossless-json";
import { AuditError } from "../model/errors.js";
import { asJsonKey, canonicalNumber, encodeStringBytes } from "../model/json-text.js";

/** The staged text of a variant in Parquet's binary form. */
export function variantToJson(metadata: Buffer, value: Buffer): string {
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
    if (kind === 1) return encodeStringBytes(slice(value, at + 1, header));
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
    return objectOf(texts.map((text, index) => [nameOf(value.readUIntLE(ids + index * idWidth, idWidth)), text]));
  }
  return read(0);
}

/** The staged text of a variant given as any JSON text. */
export function canonicalJson(json: string): string {
  return canonicalValue(parse(json));
}

/** The same, from a value that `lossless-json` parsed. */
export function canonicalValue(value: unknown): string {
  if (typeof value === "string") return encodeStringBytes(Buffer.from(value));
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(canonicalValue).join(",")}]`;
  if (isLosslessNumber(value) && typeof value.value === "string") return canonicalNumber(value.value);
  return objectOf(Object.entries(value).map(([name, member]) => [Buffer.from(name), canonicalValue(member)]));
}

function objectOf(members: [name: Buffer, json: string][]): string {
  const byName = new Map(members.map(([name, json]) => [asJsonKey(encodeStringBytes(name)), json]));
  if (byName.size < members.length) {
    throw new AuditError(
      "unsupported",
      'Two names in a variant object are the same in JSON, so one value would be lost. Leave the column out with an "ignore" mask, or give the version up with "delta-audit skip".',
    );
  }
  const texts = Array.from(byName, ([name, json]) => `${name}:${json}`);
  return `{${texts.sort().join(",")}}`;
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
    case 7: return real(bytes.readDoubleLE(at));
    case 8: case 9: case 10: return decimal(2 ** (type - 6));
    case 11: return `"${dateText(bytes.readInt32LE(at))}"`;
    case 12: return `"${timestampText(integer(8), 6)}+00:00"`;
    case 13: return `"${timestampText(integer(8), 6)}"`;
    case 14: return real(shortestFloat(bytes.readFloatLE(at)));
    case 15: return `"${sized().toString("base64")}"`;
    case 16: return encodeStringBytes(sized());
    case 17: return `"${timestampText(integer(8), 6).slice(11)}"`;
    case 18: return `"${timestampText(integer(8), 9)}+00:00"`;
    case 19: return `"${timestampText(integer(8), 9)}"`;
    case 20: return `"${slice(bytes, at, 16).toString("hex").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-")}"`;
    default: throw new RangeError(`variant type ${type} is unknown`);
  }
}

function real(number: number): string {
  return Number.isFinite(number) ? canonicalNumber(String(number)) : `"${number}"`;
}

function shortestFloat(float: number): number {
  for (let digits = 1; digits < 9; digits++) {
    const short = Number(float.toPrecision(digits));
    if (Math.fround(short) === float) return short;
  }
  return Number(float.toPrecision(9));
}

function dateText(days: number): string {
  // The calendar repeats every 400 years, which brings any day within the range of Date.
  const cycles = Math.floor(days / 146_097);
  const date = new Date((days - cycles * 146_097) * 86_400_000);
  const year = date.getUTCFullYear() + cycles * 400;
  const sign = year < 0 ? "-" : year > 9999 ? "+" : "";
  return sign + String(Math.abs(year)).padStart(4, "0") + date.toISOString().slice(4, 10);
}

function timestampText(ticks: bigint, digits: number): string {
  const second = 10n ** BigInt(digits);
  const day = second * 86_400n;
  const inDay = ((ticks % day) + day) % day;
  const time = new Date(Number(inDay / second) * 1000).toISOString().slice(11, 19);
  const fraction = `.${String(inDay % second).padStart(digits, "0")}`.replace(/\.?0+$/, "");
  return `${dateText(Number((ticks - inDay) / day))} ${time}${fraction}`;
}
