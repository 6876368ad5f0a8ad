const SECONDS = new Map([
  ...["s", "sec", "second"].map((unit) => [unit, 1] as const),
  ...["m", "min", "minute"].map((unit) => [unit, 60] as const),
  ...["h", "hr", "hour"].map((unit) => [unit, 3600] as const),
  ...["d", "day"].map((unit) => [unit, 86_400] as const),
  ...["w", "week"].map((unit) => [unit, 604_800] as const),
]);

/** `90s`, `2h`, `1h30m` or `7 days`, in seconds. `null` if it is none. */
export function parseDuration(text: string): number | null {
  let seconds = 0;
  const rest = text
    .toLowerCase()
    .replace(/(\d{1,9}(?:\.\d{1,9})?) ?([a-z]+)/g, (part, amount: string, unit: string) => {
      const size = SECONDS.get(unit.length > 2 ? unit.replace(/s$/, "") : unit);
      seconds += Number(amount) * (size ?? 0);
      return size ? "" : part;
    });
  return seconds > 0 && rest.trim() === "" ? seconds : null;
}

/** `64MB`, `512Mi` or `1 GiB`, in bytes. Every unit is a power of 1024. `null` if it is none. */
export function parseSize(text: string): number | null {
  const [, amount, unit = ""] = /^(\d{1,15}(?:\.\d{1,9})?) ?([kmgt]?)i?b?$/i.exec(text.trim()) ?? [];
  return Math.round(Number(amount) * 1024 ** (unit ? "kmgt".indexOf(unit.toLowerCase()) + 1 : 0)) || null;
}

/** A bare `m` is none of them, since it could be minutes. */
const CALENDAR_UNITS = [
  { typed: /^(y|yrs?|years?)$/, unit: "year", size: 1, most: 200 },
  { typed: /^(mos?|months?)$/, unit: "month", size: 1, most: 2400 },
  { typed: /^(w|weeks?)$/, unit: "day", size: 7, most: 73_050 },
  { typed: /^(d|days?)$/, unit: "day", size: 1, most: 73_050 },
];

/** `7y`, `18 months`, `6w` or `90d`, as an interval for Postgres. `null` if it is none. */
export function parseRetention(text: string): string | null {
  const [, amount, typed = ""] = /^(\d{1,5}) *([a-z]+)$/.exec(text.trim().toLowerCase()) ?? [];
  const kind = CALENDAR_UNITS.find((candidate) => candidate.typed.test(typed));
  const count = Number(amount) * (kind?.size ?? 0);
  return kind && count >= 1 && count <= kind.most ? `${count} ${kind.unit}${count === 1 ? "" : "s"}` : null;
}
