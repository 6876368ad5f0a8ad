const SECONDS: Record<string, number> = {
  microsecond: 1e-6,
  millisecond: 1e-3,
  second: 1,
  minute: 60,
  hour: 3600,
  day: 86_400,
  week: 604_800,
};

/** Reads a Delta property such as `interval 1 week 12 hours`, in seconds. `null` if it is no interval. */
export function parseInterval(text: string): number | null {
  const words = text.trim().toLowerCase().replaceAll("'", "").split(/\s+/);
  if (words[0] === "interval") words.shift();
  if (words.length === 0 || words.length % 2 === 1) return null;
  let seconds = 0;
  for (let at = 0; at < words.length; at += 2) {
    const [amount = "", plural = ""] = words.slice(at, at + 2);
    const unit = plural.replace(/s$/, "");
    if (!Object.hasOwn(SECONDS, unit) || !/^\+?\d{1,15}(\.\d{1,9})?$/.test(amount)) return null;
    seconds += Number(amount) * (SECONDS[unit] ?? 0);
  }
  return seconds;
}

const CENTURY = 100 * 365 * 86_400;

/** A table's two retention clocks, from its properties. One that is absent or unreadable has Delta's default. */
export function retentionOf(properties: Record<string, string | undefined>): {
  fileRetentionSeconds: number;
  logRetentionSeconds: number;
} {
  const read = (name: string, days: number): number =>
    Math.min(CENTURY, Math.round(parseInterval(properties[name] ?? "") ?? days * 86_400));
  return {
    fileRetentionSeconds: read("delta.deletedFileRetentionDuration", 7),
    logRetentionSeconds: read("delta.logRetentionDuration", 30),
  };
}
