import { createTask, parse, schedule, type ScheduledTask } from "node-cron";
import { AuditError } from "../model/errors.js";

const OPTIONS = { timezone: "UTC", suppressMissedWarning: true };

/** The next `count` times of a cron expression. */
export function nextTimes(expression: string, count: number): Date[] {
  const task = createTask(expression, () => undefined, OPTIONS);
  try {
    return task.getNextRuns(count);
  } catch {
    throw new AuditError("usage", `The schedule "${expression}" never comes round. Check its days and months.`);
  } finally {
    void task.destroy();
  }
}

const pauses = new Map<string, number>();

/** The longest time between two of its times in the coming year. */
export function longestPauseSeconds(expression: string): number {
  let pause = pauses.get(expression);
  if (pause !== undefined) return pause;
  const { hour, minute, second } = parse(expression);
  const times = hour
    .flatMap((h) => minute.flatMap((m) => second.map((s) => h * 3600 + m * 60 + s)))
    .sort((a, b) => a - b);
  const calendar = expression.startsWith("@") ? expression : `0 0 ${expression.split(" ").slice(-3).join(" ")}`;
  const days = nextTimes(calendar, /\* \S+$/.test(calendar) ? 32 : 366).map((day) => day.getTime() / 1000);
  const longestStep = (steps: number[]): number =>
    steps.reduce((most, at, i) => Math.max(most, at - (steps[i - 1] ?? at)), 0);
  const overnight = longestStep(days) - (expression.startsWith("@") ? 0 : (times.at(-1) ?? 0) - (times[0] ?? 0));
  pauses.set(expression, (pause = Math.max(longestStep(times), overnight)));
  return pause;
}

/** One node-cron task for each different schedule. A tick only wakes the scheduler: Postgres says what is due. */
export class Cron {
  private readonly tasks = new Map<string, ScheduledTask>();
  private readonly upcoming = new Map<string, Date>();

  constructor(private readonly onTick: () => void) {}

  follow(expressions: string[]): void {
    const wanted = new Set(expressions);
    for (const [expression, task] of this.tasks) {
      if (wanted.delete(expression)) continue;
      void task.destroy();
      this.tasks.delete(expression);
      this.upcoming.delete(expression);
    }
    for (const expression of wanted) this.tasks.set(expression, schedule(expression, this.onTick, OPTIONS));
  }

  /** Remembered until it has passed, since a thousand tables may share the schedule. */
  next(expression: string): Date {
    let time = this.upcoming.get(expression);
    if (!time || time.getTime() <= Date.now()) {
      [time] = nextTimes(expression, 1) as [Date];
      this.upcoming.set(expression, time);
    }
    return time;
  }
}
