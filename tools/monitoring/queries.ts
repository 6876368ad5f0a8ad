// PromQL that the alerts and the operations dashboard share, so that both show the same lag.

/** Every scheduler replica exports the same series, so each query drops the instance and keeps the installation. */
export const ARCHIVE = "namespace, job";
export const TABLE = `${ARCHIVE}, table`;

export function perTable(metric: string, selector: string): string {
  return `max by (${TABLE}) (delta_audit_${metric}{${selector}})`;
}

export function perArchive(metric: string, selector: string): string {
  return `max by (${ARCHIVE}) (delta_audit_${metric}{${selector}})`;
}

/** The age of the oldest pending commit, or of a poll that is due. A quiet table has neither. */
export function lagSeconds(selector: string): string {
  const since = "delta_audit_(oldest_pending_commit|poll_due)_timestamp_seconds";
  return `clamp_min(time() - min by (${TABLE}) ({__name__=~"${since}", ${selector}}), 0)`;
}

export function secondsToExpiry(selector: string): string {
  return `min by (${TABLE}) (delta_audit_expiry_timestamp_seconds{${selector}}) - time()`;
}
