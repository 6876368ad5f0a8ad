// The look that both dashboards share.
import { BigValueGraphMode, ReduceDataOptionsBuilder } from "@grafana/grafana-foundation-sdk/common";
import {
  DashboardBuilder,
  DashboardCursorSync,
  DatasourceVariableBuilder,
  QueryVariableBuilder,
  ThresholdsConfigBuilder,
  ThresholdsMode,
  VariableRefresh,
  VariableSort,
} from "@grafana/grafana-foundation-sdk/dashboard";
import { PanelBuilder as Stat } from "@grafana/grafana-foundation-sdk/stat";
import { PanelBuilder as Table } from "@grafana/grafana-foundation-sdk/table";
import { PanelBuilder as TimeSeries } from "@grafana/grafana-foundation-sdk/timeseries";

export interface Datasource {
  type: string;
  uid: string;
}

/** Chosen at the top of the dashboard, so the JSON works in any Grafana. */
export function chosenDatasource(type: string): Datasource {
  return { type, uid: "${datasource}" };
}

/** A colour, and the values from which others take over. */
export function colours(base: string, ...steps: [from: number, colour: string][]): ThresholdsConfigBuilder {
  return new ThresholdsConfigBuilder()
    .mode(ThresholdsMode.Absolute)
    .steps([{ value: null, color: base }, ...steps.map(([value, color]) => ({ value, color }))]);
}

export class Panels {
  private count = 0;

  constructor(private readonly datasource: Datasource) {}

  dashboard(name: string, uid: string): DashboardBuilder {
    return new DashboardBuilder(`delta-audit: ${name}`)
      .uid(uid)
      .tags(["delta-audit"])
      .timezone("utc")
      .tooltip(DashboardCursorSync.Crosshair)
      .withVariable(new DatasourceVariableBuilder("datasource").label("Data source").type(this.datasource.type));
  }

  filter(name: string, query: string): QueryVariableBuilder {
    return new QueryVariableBuilder(name)
      .datasource(this.datasource)
      .query(query)
      .refresh(VariableRefresh.OnTimeRangeChanged)
      .sort(VariableSort.AlphabeticalAsc)
      .multi(true)
      .includeAll(true)
      .current({ text: "All", value: "$__all" });
  }

  stat(title: string, description: string): Stat {
    return this.place(new Stat(), title, description)
      .span(4)
      .height(4)
      .unit("short")
      .graphMode(BigValueGraphMode.None)
      .reduceOptions(new ReduceDataOptionsBuilder().calcs(["lastNotNull"]))
      .thresholds(colours("text"));
  }

  graph(title: string, description: string): TimeSeries {
    return this.place(new TimeSeries(), title, description).span(12).height(8).unit("short").fillOpacity(10);
  }

  table(title: string, description: string): Table {
    return this.place(new Table(), title, description).span(24).height(9).filterable(true);
  }

  private place<Panel extends Stat | TimeSeries | Table>(panel: Panel, title: string, description: string): Panel {
    panel.id(++this.count).title(title).description(description).datasource(this.datasource);
    return panel;
  }
}
