// The audit activity dashboard, on Postgres. It reads only what the monitor role may: never a row's values.
import type { Builder, Dataquery } from "@grafana/grafana-foundation-sdk/cog";
import { GraphDrawStyle, StackingConfigBuilder, StackingMode } from "@grafana/grafana-foundation-sdk/common";
import type { Dashboard } from "@grafana/grafana-foundation-sdk/dashboard";
import { chosenDatasource, colours, Panels } from "./panels.js";

// Unlike IN (), an empty array is valid, as it must be before the first table is enrolled.
const CHOSEN = "= ANY (ARRAY[${table:sqlstring}]::text[])";
const COMMITS = `FROM audit.commits WHERE table_name ${CHOSEN} AND $__timeFilter(committed_at)`;
const WHO = "coalesce(user_name, '(not recorded)')";
const COUNTS = ["inserted", "updated", "deleted"];
const SUMS = COUNTS.map((count) => `coalesce(sum(${count}), 0) AS ${count}`).join(", ");
const BUCKET = "$__timeGroupAlias(committed_at, $__interval)";

// The SDK has no builder for Postgres queries.
function sql(rawSql: string, format: "table" | "time_series" = "table"): Builder<Dataquery> {
  const query = { refId: "A", editorMode: "code", rawQuery: true, format, rawSql, _implementsDataqueryVariant() {} };
  return { build: () => query };
}

export function activityDashboard(): Dashboard {
  const panels = new Panels(chosenDatasource("grafana-postgresql-datasource"));
  const stat = (title: string, description: string, value: string) =>
    panels.stat(title, description).withTarget(sql(`SELECT ${value} AS value ${COMMITS}`));
  const table = (title: string, description: string, query: string) =>
    panels.table(title, description).withTarget(sql(query));
  const bars = (title: string, description: string, query: string) =>
    panels
      .graph(title, description)
      .withTarget(sql(query, "time_series"))
      .maxDataPoints(100)
      .interval("1m")
      .drawStyle(GraphDrawStyle.Bars)
      .fillOpacity(80)
      .stacking(new StackingConfigBuilder().mode(StackingMode.Normal));

  const all = [
    stat("Commits", "In the chosen tables and time.", "count(*)"),
    stat("Users", "Only some writers record one.", "count(DISTINCT user_name)"),
    ...COUNTS.map((count) => stat(`Rows ${count}`, "By captured commits.", `coalesce(sum(${count}), 0)`)),
    panels
      .stat("Gaps", "Of all time, since a gap's commit time may be unknown.")
      .withTarget(sql(`SELECT coalesce(sum(gaps), 0) AS value FROM audit.tables WHERE name ${CHOSEN}`))
      .thresholds(colours("green", [1, "red"])),
    bars("Rows changed", "By commit time.", `SELECT ${BUCKET}, ${SUMS} ${COMMITS} GROUP BY 1 ORDER BY 1`),
    bars(
      "Commits by table",
      "By commit time.",
      `SELECT ${BUCKET}, table_name AS metric, count(*) AS value ${COMMITS} GROUP BY 1, 2 ORDER BY 1`,
    ),
    table(
      "Who changed which table",
      "The 500 pairs with the most changed rows.",
      `SELECT ${WHO} AS who, table_name, count(*) AS commits, ${SUMS}, max(committed_at) AS last_commit ${COMMITS}
GROUP BY 1, 2 ORDER BY sum(inserted + updated + deleted) DESC NULLS LAST LIMIT 500`,
    ),
    table(
      "Latest commits",
      'The newest 500. "delta-audit changes" shows their rows.',
      `SELECT committed_at, table_name, version, ${WHO} AS who, operation, inserted, updated, deleted, status ${COMMITS}
ORDER BY committed_at DESC, version DESC LIMIT 500`,
    ),
    table(
      "Gaps by version",
      "The newest 500 versions whose rows are not in the archive, of all time.",
      `SELECT table_name, generation, version, gap_reason, committed_at, ${WHO} AS who, operation
FROM audit.commits WHERE table_name ${CHOSEN} AND status = 'gap' ORDER BY committed_at DESC NULLS LAST, version DESC LIMIT 500`,
    ).noValue("None"),
    table(
      "Tables",
      "How far each is archived now.",
      `SELECT name, state, source_version, archived_version, pending, gaps, last_polled_at, last_error
FROM audit.tables WHERE name ${CHOSEN} ORDER BY name`,
    ),
  ];

  const dashboard = panels
    .dashboard("audit activity", "delta-audit-activity")
    .time({ from: "now-7d", to: "now" })
    .withVariable(panels.filter("table", "SELECT name FROM audit.tables"));
  for (const panel of all) dashboard.withPanel(panel);
  return dashboard.build();
}
