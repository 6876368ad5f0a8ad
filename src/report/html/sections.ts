// What the report says of one table, apart from its changed rows.
import type { Evidence, LedgerEvent, StatusRun } from "../../proof/evidence.js";
import type { CoverageSpan } from "../../questions/coverage.js";
import { schemaChanges } from "../schema-changes.js";
import { counted, versionRange } from "../../model/words.js";
import { activityChart, coverageStrip } from "./charts.js";
import { COUNT_HEADINGS, counts, userOf, versionOf } from "./commits.js";
import { headlinesOf } from "./headlines.js";
import { badge, type Content, facts, type Markup, markup, none, number, quiet, table, time } from "./markup.js";

const WHY: Record<string, string> = {
  vacuumed: "VACUUM had removed its data",
  log_expired: "its log entry had expired",
  retention: "the source refused to read that far back",
  dropped: "the table had been dropped",
  skipped: "an operator gave it up",
};

/** The headlines, the caveats, and which table this is. */
export function summary(evidence: Evidence): Markup {
  const { table: source } = evidence;
  const cards = Object.values(headlinesOf(evidence)).map(
    (card) => card && markup`<div class="headline ${card.tone}"><strong>${card.headline}</strong>${card.detail}</div>`,
  );
  return markup`<div class="headlines">${cards}</div>${doubts(evidence)}
${facts([
  ["Source", markup`<code>${source.location}</code>`],
  ["Key", source.key.join(", ") || quiet("none")],
  ["Automation", source.automation.join(", ") || quiet("none is listed")],
  ["Rules", source.rules.join(", ") || quiet("none")],
  ["Last polled", markup`${time(source.lastPolledAt)} ${quiet("(later commits are not known)")}`],
])}`;
}

export function detailSections(evidence: Evidence): Markup {
  const { activity, users } = evidence;
  const byUser = users.map((row) => [
    markup`${userOf(row)}${row.uncounted > 0 && markup` ${badge("warn", `rows of ${counted(row.uncounted, "commit")} unknown`)}`}`,
    number(row.commits),
    ...counts(row).map((count) => (row.uncounted === row.commits ? number(null) : count)),
  ]);
  return markup`<h3>Coverage</h3>${coverage(evidence)}
<h3>Verification</h3>${verification(evidence)}
<h3>Activity</h3>${activity.buckets.length > 0 ? activityChart(activity) : none("No commit has a time in this period.")}
<h3>Changes by user</h3>${users.length > 0 ? table("users", ["User", "#Commits", ...COUNT_HEADINGS], byUser) : none("The archive has no commit for this period and these filters.")}
<h3>Schema changes</h3>${schema(evidence)}`;
}

export function coverageCells({ state, reason, startedAt, endedAt }: CoverageSpan): Content[] {
  return [
    markup`${badge(state === "watched" ? "good" : "warn", state)} ${reason}`,
    time(startedAt),
    endedAt ? time(endedAt) : markup`<time class="quiet">now</time>`,
  ];
}

function doubts({ caveats, unwatched }: Evidence): Content {
  return [
    caveats.map(({ code, message }) => markup`<p class="notice caveat"><strong>${code}</strong>: ${message}</p>`),
    unwatched.map(({ from, to, isToCome }) =>
      isToCome
        ? markup`<p class="notice unwatched">The period is not over: it ends at ${time(to)}.</p>`
        : markup`<p class="notice unwatched">The table was not watched from ${time(from)} to ${time(to)}. What the archive has of that time was read from the table's log afterwards.</p>`,
    ),
  ];
}

function coverage({ table: source, runs, coverage: spans }: Evidence): Markup {
  const label = (generation: number): string => (source.generation > 1 ? `generation ${generation}, ` : "");
  const strips = [...new Set(runs.map(({ generation }) => generation))].map((generation) =>
    coverageStrip(
      runs.filter((run) => run.generation === generation),
      label(generation),
    ),
  );
  const meaning = ({ status, reason, error }: StatusRun): Content => {
    if (status === "captured") return null;
    const what =
      status === "gap" ? `The changed rows are missing: ${WHY[reason ?? ""] ?? reason}.` : "Not archived yet.";
    return markup`${what} ${error && quiet(error)}`;
  };
  const rows = runs.map((run) => [
    label(run.generation) + versionRange(run.first, run.last),
    badge(run.status, run.reason ? `gap: ${run.reason}` : run.status),
    time(run.startedAt),
    time(run.endedAt),
    meaning(run),
  ]);
  const masks = (span: CoverageSpan): Content =>
    Object.entries(span.masks)
      .map(([column, kind]) => `${column}: ${kind}`)
      .join(", ") || quiet("none");
  return markup`${strips}
${runs.length > 0 ? table("runs", ["Versions", "Status", "First commit", "Last commit", "Note"], rows) : none("The archive has no version in this period.")}
${table(
  "watches",
  ["Monitoring", "From", "To", "Masked columns"],
  spans.map((span) => [...coverageCells(span), masks(span)]),
)}`;
}

function verification({ verification: { problem, entries, head }, events }: Evidence): Markup {
  const place = problem && [
    problem.generation > 1 && `generation ${problem.generation}`,
    problem.version !== null && `version ${problem.version}`,
    problem.position !== null && `ledger entry ${problem.position}`,
  ];
  const rows = events.map((event) => [event.position, time(event.recordedAt), event.recordedBy, eventText(event)]);
  return markup`${
    problem
      ? markup`<p class="notice bad"><strong>Failed</strong> (${place?.filter(Boolean).join(", ")}): ${problem.problem}.</p>`
      : markup`<p>The whole hash chain, every commit's hash and the digests of this period's rows were recomputed for this report, and they match.</p>`
  }
${facts([["Ledger head", markup`entry ${entries}, <code class="head">${head}</code>`]])}
${table("events", ["#Entry", "Recorded", "Database user", "Settings, baselines, holds and removals, at any time"], rows)}`;
}

function eventText({ kind, version, detail, note }: LedgerEvent): Content {
  if (kind === "baseline") return `Baseline of ${counted(Number(detail.rows), "row")} at version ${version}`;
  if (kind === "erasure") {
    const what = detail.column
      ? `the column ${detail.column as string}`
      : `one subject, by ${(detail.identified_by as string[]).join(", ")}`;
    const from = `${counted(Number(detail.changes), "change")} and ${counted(Number(detail.commits), "commit")}`;
    return markup`${badge("warn", "erasure")} of ${what}, from ${from}. Reason: <bdi>${note ?? ""}</bdi>`;
  }
  if (kind === "unmask") {
    return markup`${badge("warn", "unmask")} of ${detail.column as string}. Reason: <bdi>${note ?? ""}</bdi>`;
  }
  if (kind === "expiry" || kind === "forget") {
    const what = `${counted(Number(detail.changes), "change")} in ${counted(Number(detail.commits), "commit")}`;
    return markup`${badge("warn", kind)} of ${what}, up to version ${version}. Reason: <bdi>${note ?? ""}</bdi>`;
  }
  if (kind === "resume") return markup`Archiving was resumed. Reason: <bdi>${note ?? ""}</bdi>`;
  if (kind === "hold") return markup`Legal hold for <bdi>${note ?? ""}</bdi>`;
  if (kind === "release") return markup`${badge("warn", "release")} of the hold in entry ${Number(detail.hold)}`;
  const text = Object.entries(detail)
    .filter(([, value]) => value !== null && JSON.stringify(value) !== "{}")
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join("; ");
  return markup`Settings ${quiet(text)}`;
}

function schema(evidence: Evidence): Markup {
  const rows = evidence.schemaCommits.flatMap((commit) => {
    const changes = schemaChanges(evidence.columns, commit.generation, commit.version);
    const followsMissing = evidence.caveats.some(
      ({ code, generation, last_version: last }) =>
        ["gap", "pending", "before_archive"].includes(code) &&
        generation === commit.generation &&
        (last === commit.version || last === commit.version - 1),
    );
    const lines = [...changes, followsMissing && quiet("This may have happened in a missing version before it.")];
    const text = lines.map((line) => line && markup`<div>${line}</div>`);
    return changes.length > 0 ? [[versionOf(evidence, commit), time(commit.committedAt), userOf(commit), text]] : [];
  });
  return rows.length > 0
    ? table("schema", ["#Version", "Time", "User", "Change"], rows)
    : none("None is archived for this period.");
}
