// The kinds of value that the config file holds, as people type them.
import { validate as isCron } from "node-cron";
import { z } from "zod";
import { timeZoneNamed } from "../model/time-zones.js";
import { parseDuration, parseRetention } from "../model/units.js";

/** Timers can't wait longer. */
const LONGEST_SECONDS = 24 * 86_400;

export const text = z
  .union([z.string(), z.number()], "must be text")
  .transform(String)
  .pipe(z.string().trim().min(1, "must not be empty").max(4096));

export const list = z
  .union([z.array(z.union([z.string(), z.number()])), z.string()], "must be a list, such as [a, b]")
  .transform((items) => (typeof items === "string" ? items.split(",").map((item) => item.trim()) : items.map(String)))
  .refine((items) => !items.includes(""), "must not hold an empty name");

export function measured(
  parse: (text: string) => number | null,
  example: string,
  most: number,
  mostText: string,
): z.ZodType<number, string | number> {
  const message = `must be an amount with a unit, such as ${example}, and at most ${mostText}`;
  return z
    .union([z.string(), z.number()], message)
    .meta(parse === parseDuration ? { type: "string", pattern: "[0-9] ?[A-Za-z]" } : {})
    .transform((value) => parse(String(value)) ?? Infinity)
    .refine((amount) => amount <= most, message);
}

export const duration = measured(parseDuration, "90s, 15m or 2h", LONGEST_SECONDS, "24d");

export function count(most: number): z.ZodType<number, string | number> {
  const message = `must be a whole number from 1 to ${most}`;
  return z
    .union([z.number(), z.string().regex(/^\d[\d_,]*$/, message)], message)
    .transform((value) => Number(String(value).replace(/[_,]/g, "")))
    .refine((value) => Number.isInteger(value) && value >= 1 && value <= most, message);
}

export const cron = z
  .string()
  .meta({ pattern: "^\\s*(@\\w+|\\S+(\\s+\\S+){4,5})\\s*$" })
  .transform((expression) => expression.trim().replace(/\s+/g, " "))
  .refine(
    (expression) => isCron(expression),
    'must be a cron expression in quotes, such as "*/5 * * * *" (seconds are optional, times are UTC)',
  );

export const timeZone = z
  .string("must be a time zone, such as America/Los_Angeles or UTC")
  .transform((name) => timeZoneNamed(name.trim()) ?? "")
  .refine((name) => name !== "", "must be a time zone, such as America/Los_Angeles or UTC");

const RETENTION =
  "must be forever, or 1 day to 200 years in whole years, months, weeks or days, such as 7y, 18mo or 90d";

export const retention = z
  .string(RETENTION)
  .meta({ pattern: "(?:[0-9] ?[A-Za-z]|[Ff][Oo][Rr][Ee][Vv][Ee][Rr])" })
  .transform((typed) => (/^\s*forever\s*$/i.test(typed) ? "forever" : (parseRetention(typed) ?? "")))
  .refine((span) => span !== "", RETENTION);
