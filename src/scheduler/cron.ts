import { createTask, schedule, type ScheduledTask } from "node-cron";

const OPTIONS = { timezone: "UTC", suppressMissedWarning: true };

/** The next `count` times of a cron expression. */
export function nextTimes(expression: string, count: number): Date[] {
  const task = createTask(expression, () => undefined, OPTIONS);
  try {
    return task.getNextRuns(count);
  } finally {
    void task.destroy();
  }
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
