const DAY_MS = 86_400_000;
const formats = new Map<string, Intl.DateTimeFormat>();

/** The zone's name in its usual case, which Java insists on. `null` if there is no such zone. */
export function timeZoneNamed(name: string): string | null {
  try {
    const { timeZone } = formatOf(name).resolvedOptions();
    // A former or later name of the zone stays as it was typed, so that another Node does not change the setting.
    return timeZone.toLowerCase() === name.toLowerCase() || !/^[A-Z].*\/[A-Z]/.test(name) ? timeZone : name;
  } catch {
    return null;
  }
}

/**
 * How far ahead of UTC the zone's clocks are when they show `wallClock`, which is in milliseconds as if in UTC. A time
 * that they show twice, or never, has the offset from before they changed, as in Spark.
 */
export function offsetSeconds(wallClock: number, zone: string): number {
  const [before, after] = [offsetAt(wallClock - DAY_MS, zone), offsetAt(wallClock + DAY_MS, zone)];
  const fits = (offset: number): boolean => offsetAt(wallClock - offset * 1000, zone) === offset;
  return before === after || fits(before) || !fits(after) ? before : after;
}

function offsetAt(instant: number, zone: string): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] =
    /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(formatOf(zone).format(instant)) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

function formatOf(timeZone: string): Intl.DateTimeFormat {
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  formats.set(timeZone, format);
  return format;
}
