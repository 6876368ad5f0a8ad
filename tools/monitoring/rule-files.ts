// The alerts in the forms that Prometheus and Grafana read.
import type { Alert } from "./alerts.js";

export interface RuleTarget {
  group: string;
  runbookUrl: string;
  /** Grafana's rule ids start with it. They must be unique in an organization, and at most 40 characters. */
  uidPrefix: string;
  datasourceUid: string;
}

function annotations({ name, summary, description }: Alert, runbookUrl: string): Record<string, string> {
  return { summary, description, runbook_url: `${runbookUrl}#${name.toLowerCase()}` };
}

export function prometheusRules(alerts: Alert[], { group, runbookUrl }: RuleTarget): object {
  const rules = alerts.map((alert) => ({
    alert: alert.name,
    expr: alert.expr,
    for: alert.for,
    labels: { severity: alert.severity },
    annotations: annotations(alert, runbookUrl),
  }));
  return { groups: [{ name: group, rules }] };
}

export function grafanaRules(alerts: Alert[], { group, runbookUrl, uidPrefix, datasourceUid }: RuleTarget): object {
  const rules = alerts.map((alert) => ({
    uid: `${uidPrefix}-${alert.name.replace("DeltaAudit", "")}`,
    title: alert.name,
    condition: "B",
    data: [
      {
        refId: "A",
        datasourceUid,
        relativeTimeRange: { from: 600, to: 0 },
        model: { refId: "A", expr: alert.expr, instant: true, range: false },
      },
      {
        refId: "B",
        datasourceUid: "__expr__",
        relativeTimeRange: { from: 0, to: 0 },
        // Prometheus fires on any series that a rule returns, and Grafana only on one that is not 0, as `up == 0` is.
        model: { refId: "B", type: "math", expression: "is_number($A) || is_nan($A) || is_inf($A)" },
      },
    ],
    // A healthy rule returns no series.
    noDataState: "OK",
    execErrState: "Error",
    for: alert.for,
    labels: { severity: alert.severity },
    annotations: annotations(alert, runbookUrl),
  }));
  return { apiVersion: 1, groups: [{ orgId: 1, name: group, folder: group, interval: "1m", rules }] };
}
