import { activityDashboard } from "./activity.js";
import { alerts } from "./alerts.js";
import { chartSchema } from "./chart-schema.js";
import { operationsDashboard } from "./operations.js";
import { grafanaRules, prometheusRules } from "./rule-files.js";

const CHART = "helm/delta-audit";
const PLAIN = "config/monitoring";

/** Every generated file's content, by its path in the repository. */
export function generatedFiles(): Record<string, object> {
  const plain = alerts({ selector: 'job="delta-audit"', expiryHours: "48", archiveSizeGiB: "100" });
  const plainTarget = {
    group: "delta-audit",
    runbookUrl: "docs/runbooks.md",
    uidPrefix: "delta-audit",
    datasourceUid: "prometheus",
  };
  // The chart's _alerts.tpl fills these in.
  const chart = alerts({ selector: "__SELECTOR__", expiryHours: "__EXPIRY_HOURS__", archiveSizeGiB: "__SIZE_GIB__" });
  const chartTarget = {
    group: "__GROUP__",
    runbookUrl: "__RUNBOOK_URL__",
    uidPrefix: "__UID__",
    datasourceUid: "__DATASOURCE__",
  };
  const [operations, activity] = [operationsDashboard(), activityDashboard()];
  return {
    [`${PLAIN}/rules.yaml`]: prometheusRules(plain, plainTarget),
    [`${PLAIN}/grafana/alerting/delta-audit.yaml`]: grafanaRules(plain, plainTarget),
    [`${PLAIN}/dashboards/operations.json`]: operations,
    [`${PLAIN}/dashboards/activity.json`]: activity,
    // A chart can't read files outside its own folder.
    [`${CHART}/files/rules.yaml`]: prometheusRules(chart, chartTarget),
    [`${CHART}/files/grafana-alerts.yaml`]: grafanaRules(chart, chartTarget),
    [`${CHART}/files/dashboards/operations.json`]: operations,
    [`${CHART}/files/dashboards/activity.json`]: activity,
    [`${CHART}/values.schema.json`]: chartSchema(plain.map(({ name }) => name)),
  };
}
