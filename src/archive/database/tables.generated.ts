// Generated from the schema by `npm run db:types`. Do not edit.
import type { Schema } from "../../model/schema.js";
import type { TableSettings } from "../../model/settings.js";
import type { DiscoveredTable, TableDescription } from "../../model/source.js";
import type { Archived, AsJsonb, Mutable, ReadOnly } from "./column-types.js";

export interface Tables {
  "archive.all_findings": {
    table_id: ReadOnly<number | null>;
    position: ReadOnly<number | null>;
    generation: ReadOnly<number | null>;
    version: ReadOnly<number | null>;
    rule: ReadOnly<string | null>;
    severity: ReadOnly<string | null>;
    detail: ReadOnly<unknown>;
    found_at: ReadOnly<Date | null>;
    state: ReadOnly<string | null>;
    id: ReadOnly<string | null>;
  };
  "archive.all_holds": {
    table_id: ReadOnly<number | null>;
    position: ReadOnly<number | null>;
    matter: ReadOnly<string | null>;
    placed_by: ReadOnly<string | null>;
    placed_at: ReadOnly<Date | null>;
    released_by: ReadOnly<string | null>;
    released_at: ReadOnly<Date | null>;
  };
  "archive.batches": {
    id: Archived<number>;
    commit_id: Archived<number>;
    rows: Archived<number>;
    seq_offset: Archived<number>;
    inserted: Archived<number | null>;
    updated: Archived<number | null>;
    deleted: Archived<number | null>;
    before_schema: Archived<number | null>;
    after_schema: Archived<number | null>;
    period: Archived<number>;
    is_baseline: Archived<boolean>;
    is_complete: Archived<boolean>;
    method: Archived<string>;
    key_columns: Archived<string[]>;
    carry: Archived<unknown, AsJsonb<unknown> | null>;
    table_rows: Archived<number | null>;
  };
  "archive.blocks": {
    batch_id: Archived<number>;
    first_seq: Archived<number>;
    table_id: Archived<number>;
    period: Archived<number>;
    seed: Archived<string | null, string | null | undefined>;
    salts: Archived<Uint8Array | null>;
    ops: Archived<string[]>;
    paired_by: Archived<string[] | null>;
    partial: Archived<boolean[]>;
    keys: Archived<string[] | null>;
    changed_columns: Archived<string[] | null>;
    before: Archived<unknown[] | null>;
    after: Archived<unknown[] | null>;
    sealed_hashes: Archived<Uint8Array[] | null>;
    slots: Archived<number[] | null>;
  };
  "archive.clock_steps": {
    table_id: number;
    generation: number;
    version: number;
    fell_from: Date;
    fell_to: Date;
  };
  "archive.commits": {
    id: Archived<number, number | undefined>;
    version: Archived<number>;
    table_id: Archived<number>;
    generation: Archived<number>;
    fingerprint: Archived<string | null>;
    committed_at: Archived<Date | null>;
    operation: Archived<string | null>;
    user_name: Archived<string | null>;
    user_id: Archived<string | null>;
    job_id: Archived<string | null>;
    run_id: Archived<string | null>;
    notebook_id: Archived<string | null>;
    cluster_id: Archived<string | null>;
    statement_id: Archived<string | null>;
    metrics: Archived<unknown, AsJsonb<unknown> | null>;
    renamed: Archived<string[] | null>;
    user_metadata: Archived<string | null>;
    parameters: Archived<unknown, AsJsonb<unknown> | null>;
    raw: Archived<unknown, AsJsonb<unknown> | null>;
    salt: Archived<string | null, string | null | undefined>;
    sealed_hash: Archived<Uint8Array | null>;
    polled_at: Archived<Date, Date | undefined>;
    weight: Archived<number | null>;
    status: Archived<"pending" | "captured" | "gap", "pending" | "captured" | "gap" | undefined>;
    gap_reason: Archived<"vacuumed" | "log_expired" | "retention" | "dropped" | "skipped" | null>;
    settled_at: Archived<Date | null>;
    error: string | null;
    error_kind: string | null;
    attempts: Mutable<number, number | undefined>;
    retry_at: Date | null;
    owes_baseline: Mutable<boolean, boolean | undefined>;
    absent_at: Archived<Date | null>;
  };
  "archive.consoles": {
    role: string;
  };
  "archive.coverage": {
    id: ReadOnly<number>;
    name: string;
    location: string;
    state: "watched" | "skipped" | "refused" | "removed";
    reason: string | null;
    masks: Mutable<unknown, AsJsonb<unknown>, AsJsonb<unknown>>;
    started_at: Mutable<Date, Date | undefined>;
    ended_at: Date | null;
    reason_code: "vanished" | "unlisted" | "forgotten" | null;
  };
  "archive.cuts": {
    table_id: ReadOnly<number | null>;
    cut: ReadOnly<number[] | null>;
    is_forgotten: ReadOnly<boolean | null>;
  };
  "archive.definitions": {
    revision: number;
  };
  "archive.erased": {
    erasure_id: Archived<number>;
    batch_id: Archived<number>;
    seq: Archived<number>;
    remainder: Archived<Uint8Array>;
  };
  "archive.erasures": {
    id: ReadOnly<number>;
    table_id: Archived<number>;
    columns: Archived<string[]>;
    renames_seen: Archived<number>;
    hashed: Archived<boolean[] | null>;
    salt: Archived<string>;
    subjects: Archived<string[] | null>;
  };
  "archive.expiring": {
    table_id: number;
    cut: number[];
  };
  "archive.generations": {
    table_id: Archived<number>;
    generation: Archived<number>;
    first_version: Archived<number>;
    enrolled_version: Archived<number>;
  };
  "archive.grants": {
    role: string;
    table_id: number | null;
    sees_values: boolean;
  };
  "archive.layout_starts": {
    table_id: Archived<number>;
    batch_id: Archived<number>;
  };
  "archive.leases": {
    kind: string;
    name: string;
    holder: string;
    expires_at: Date;
  };
  "archive.ledger": {
    table_id: Archived<number>;
    generation: Archived<number>;
    position: Archived<number>;
    version: Archived<number | null>;
    recorded_at: Archived<Date>;
    kind: Archived<"settings" | "generation" | "capture" | "baseline" | "gap" | "erasure" | "unmask" | "waiver" | "table" | "coverage" | "finding" | "review" | "expiry" | "forget" | "resume" | "hold" | "release">;
    recorded_by: Archived<string>;
    detail: Archived<unknown, AsJsonb<unknown>>;
    digest: Archived<Uint8Array | null>;
    hash: Archived<Uint8Array>;
  };
  "archive.migrations": {
    name: string;
    timestamp: string;
  };
  "archive.migrations_lock": {
    id: string;
    is_locked: Mutable<number, number | undefined>;
  };
  "archive.noted_entries": {
    table_id: ReadOnly<number | null>;
    position: ReadOnly<number | null>;
    kind: ReadOnly<string | null>;
    generation: ReadOnly<number | null>;
    version: ReadOnly<number | null>;
    recorded_at: ReadOnly<Date | null>;
    recorded_by: ReadOnly<string | null>;
    detail: ReadOnly<unknown>;
    digest: ReadOnly<Uint8Array | null>;
    hash: ReadOnly<Uint8Array | null>;
    note: ReadOnly<string | null>;
  };
  "archive.notes": {
    table_id: Archived<number>;
    position: Archived<number>;
    salt: Archived<string>;
    text: Archived<string>;
  };
  "archive.open_batches": {
    batch_id: number;
    period: number;
  };
  "archive.outbox": {
    table_id: number;
    position: number;
    receiver: string;
    queued_at: Mutable<Date, Date | undefined>;
    message_id: string | null;
    attempts: Mutable<number, number | undefined>;
    retry_at: Date | null;
    error: string | null;
    is_refused: Mutable<boolean, boolean | undefined>;
    delivered_at: Date | null;
  };
  "archive.own_grants": {
    table_id: ReadOnly<number | null>;
    sees_values: ReadOnly<boolean | null>;
  };
  "archive.reviewers": {
    role: string;
    writes_as: string[];
  };
  "archive.schedulers": {
    id: string;
    service: string;
    config_hash: string;
    config: Mutable<unknown, AsJsonb<unknown>, AsJsonb<unknown>>;
    started_at: Date;
    expires_at: Date;
  };
  "archive.schemas": {
    id: ReadOnly<number>;
    hash: Archived<Uint8Array>;
    definition: Archived<Schema, AsJsonb<Schema>>;
  };
  "archive.services": {
    name: string;
  };
  "archive.source_schemas": {
    table_id: number;
    generation: number;
    version: number;
    is_read: Mutable<boolean, boolean | undefined>;
    before: Mutable<Schema | null, AsJsonb<Schema> | null, AsJsonb<Schema> | null>;
    after: Mutable<Schema | null, AsJsonb<Schema> | null, AsJsonb<Schema> | null>;
    properties: string | null;
  };
  "archive.staleness": {
    table_id: ReadOnly<number | null>;
    why: ReadOnly<string | null>;
    detail: ReadOnly<string | null>;
  };
  "archive.stored_changes": {
    batch_id: ReadOnly<number | null>;
    period: ReadOnly<number | null>;
    first_seq: ReadOnly<number | null>;
    seq: ReadOnly<number | null>;
    op: ReadOnly<string | null>;
    paired_by: ReadOnly<string | null>;
    partial: ReadOnly<boolean | null>;
    key: ReadOnly<string | null>;
    changed_columns: ReadOnly<string | null>;
    before: ReadOnly<unknown>;
    after: ReadOnly<unknown>;
  };
  "archive.tables": {
    id: ReadOnly<number>;
    name: Archived<string>;
    location: string;
    source: string;
    settings: Mutable<TableSettings, AsJsonb<TableSettings>, AsJsonb<TableSettings>>;
    description: Mutable<TableDescription, AsJsonb<TableDescription>, AsJsonb<TableDescription>>;
    description_is_stale: Mutable<boolean, boolean | undefined>;
    key_columns: string[];
    mask_key_check: string | null;
    generation: Mutable<number, number | undefined>;
    enrolled_at: Archived<Date, Date | undefined>;
    last_polled_at: Date | null;
    source_version: number | null;
    poll_error: string | null;
    poll_error_kind: string | null;
    baseline_error: string | null;
    baseline_error_kind: string | null;
    baseline_retry_at: Date | null;
    baseline_declined_rows: number | null;
    twin_of: number | null;
  };
  "archive.unjudged": {
    table_id: number;
    position: number;
    generation: number;
    version: number;
    rules_position: number;
    queued_at: Mutable<Date, Date | undefined>;
  };
  "archive.verify_runs": {
    id: ReadOnly<number>;
    finished_at: Mutable<Date, Date | undefined>;
    failure: string | null;
    receipt: string | null;
    seal: Mutable<string | null, string | null | undefined>;
  };
  "archive.visible_tables": {
    id: ReadOnly<number | null>;
    name: ReadOnly<string | null>;
    location: ReadOnly<string | null>;
    source: ReadOnly<string | null>;
    settings: ReadOnly<unknown>;
    description: ReadOnly<unknown>;
    description_is_stale: ReadOnly<boolean | null>;
    key_columns: ReadOnly<string[] | null>;
    mask_key_check: ReadOnly<string | null>;
    generation: ReadOnly<number | null>;
    enrolled_at: ReadOnly<Date | null>;
    last_polled_at: ReadOnly<Date | null>;
    source_version: ReadOnly<number | null>;
    poll_error: ReadOnly<string | null>;
    poll_error_kind: ReadOnly<string | null>;
    baseline_error: ReadOnly<string | null>;
    baseline_error_kind: ReadOnly<string | null>;
    baseline_retry_at: ReadOnly<Date | null>;
    baseline_declined_rows: ReadOnly<number | null>;
    sees_values: ReadOnly<boolean | null>;
    automation: ReadOnly<string[] | null>;
  };
  "archive.watches": {
    service: string;
    kind: "table" | "pattern" | "conflict" | "verify";
    name: string;
    settings: Mutable<unknown, AsJsonb<unknown>, AsJsonb<unknown>>;
    table_id: number | null;
    matches: Mutable<DiscoveredTable[] | null, AsJsonb<DiscoveredTable[]> | null, AsJsonb<DiscoveredTable[]> | null>;
    succeeded_at: Date | null;
    due_at: Date;
    retry_at: Date | null;
    failures: Mutable<number, number | undefined>;
    error: string | null;
    listed_by: Mutable<string[], string[] | undefined>;
  };
  "archive.whole_changes": {
    table_id: ReadOnly<number | null>;
    generation: ReadOnly<number | null>;
    version: ReadOnly<number | null>;
    seq: ReadOnly<number | null>;
    op: ReadOnly<string | null>;
    key: ReadOnly<unknown>;
    before: ReadOnly<unknown>;
    after: ReadOnly<unknown>;
    changed_columns: ReadOnly<string[] | null>;
    paired_by: ReadOnly<string | null>;
    committed_at: ReadOnly<Date | null>;
    user_name: ReadOnly<string | null>;
    operation: ReadOnly<string | null>;
    user_id: ReadOnly<string | null>;
    job_id: ReadOnly<string | null>;
    is_baseline: ReadOnly<boolean | null>;
    batch_seq: ReadOnly<number | null>;
    first_seq: ReadOnly<number | null>;
  };
  "audit.changes": {
    table_name: ReadOnly<string | null>;
    generation: ReadOnly<number | null>;
    version: ReadOnly<number | null>;
    seq: ReadOnly<number | null>;
    op: ReadOnly<string | null>;
    key: ReadOnly<unknown>;
    before: ReadOnly<unknown>;
    after: ReadOnly<unknown>;
    changed_columns: ReadOnly<string[] | null>;
    paired_by: ReadOnly<string | null>;
    committed_at: ReadOnly<Date | null>;
    user_name: ReadOnly<string | null>;
    operation: ReadOnly<string | null>;
    writer_kind: ReadOnly<string | null>;
    job_id: ReadOnly<string | null>;
  };
  "audit.commits": {
    table_name: ReadOnly<string | null>;
    generation: ReadOnly<number | null>;
    version: ReadOnly<number | null>;
    committed_at: ReadOnly<Date | null>;
    captured_at: ReadOnly<Date | null>;
    operation: ReadOnly<string | null>;
    user_name: ReadOnly<string | null>;
    user_id: ReadOnly<string | null>;
    job_id: ReadOnly<string | null>;
    run_id: ReadOnly<string | null>;
    notebook_id: ReadOnly<string | null>;
    cluster_id: ReadOnly<string | null>;
    statement_id: ReadOnly<string | null>;
    user_metadata: ReadOnly<string | null>;
    parameters: ReadOnly<unknown>;
    metrics: ReadOnly<unknown>;
    raw: ReadOnly<unknown>;
    schema: ReadOnly<unknown>;
    status: ReadOnly<string | null>;
    gap_reason: ReadOnly<string | null>;
    error: ReadOnly<string | null>;
    method: ReadOnly<string | null>;
    inserted: ReadOnly<number | null>;
    updated: ReadOnly<number | null>;
    deleted: ReadOnly<number | null>;
    writer_kind: ReadOnly<string | null>;
  };
  "audit.coverage": {
    table_name: ReadOnly<string | null>;
    location: ReadOnly<string | null>;
    state: ReadOnly<string | null>;
    reason: ReadOnly<string | null>;
    started_at: ReadOnly<Date | null>;
    ended_at: ReadOnly<Date | null>;
    gaps: ReadOnly<number | null>;
    masks: ReadOnly<unknown>;
  };
  "audit.findings": {
    table_name: ReadOnly<string | null>;
    generation: ReadOnly<number | null>;
    version: ReadOnly<number | null>;
    rule: ReadOnly<string | null>;
    severity: ReadOnly<string | null>;
    detail: ReadOnly<unknown>;
    found_at: ReadOnly<Date | null>;
    state: ReadOnly<string | null>;
    id: ReadOnly<string | null>;
    committed_at: ReadOnly<Date | null>;
    user_name: ReadOnly<string | null>;
    operation: ReadOnly<string | null>;
  };
  "audit.grants": {
    role: ReadOnly<string | null>;
    kind: ReadOnly<string | null>;
    table_name: ReadOnly<string | null>;
  };
  "audit.holds": {
    table_name: ReadOnly<string | null>;
    matter: ReadOnly<string | null>;
    placed_by: ReadOnly<string | null>;
    placed_at: ReadOnly<Date | null>;
    released_by: ReadOnly<string | null>;
    released_at: ReadOnly<Date | null>;
  };
  "audit.ledger": {
    table_name: ReadOnly<string | null>;
    position: ReadOnly<number | null>;
    kind: ReadOnly<string | null>;
    generation: ReadOnly<number | null>;
    version: ReadOnly<number | null>;
    recorded_at: ReadOnly<Date | null>;
    recorded_by: ReadOnly<string | null>;
    detail: ReadOnly<unknown>;
    digest: ReadOnly<string | null>;
    hash: ReadOnly<string | null>;
    note: ReadOnly<string | null>;
  };
  "audit.mask_state": {
    table_name: ReadOnly<string | null>;
    mask: ReadOnly<unknown>;
    held: ReadOnly<unknown>;
    lifted: ReadOnly<unknown>;
    schema: ReadOnly<unknown>;
    sees_values: ReadOnly<boolean | null>;
    renames: ReadOnly<unknown>;
    source_schemas: ReadOnly<unknown>;
    erased_columns: ReadOnly<string[] | null>;
    stored_schemas: ReadOnly<unknown>;
    has_unscrubbed_metadata: ReadOnly<boolean | null>;
    scrubbed_columns: ReadOnly<string[] | null>;
  };
  "audit.migrations": {
    name: ReadOnly<string | null>;
  };
  "audit.notifications": {
    table_name: ReadOnly<string | null>;
    generation: ReadOnly<number | null>;
    version: ReadOnly<number | null>;
    rule: ReadOnly<string | null>;
    receiver: ReadOnly<string | null>;
    queued_at: ReadOnly<Date | null>;
    attempts: ReadOnly<number | null>;
    retry_at: ReadOnly<Date | null>;
    error: ReadOnly<string | null>;
  };
  "audit.reviews": {
    table_name: ReadOnly<string | null>;
    generation: ReadOnly<number | null>;
    version: ReadOnly<number | null>;
    verdict: ReadOnly<string | null>;
    note: ReadOnly<string | null>;
    reviewed_by: ReadOnly<string | null>;
    reviewed_at: ReadOnly<Date | null>;
    role: ReadOnly<string | null>;
    position: ReadOnly<number | null>;
  };
  "audit.tables": {
    name: ReadOnly<string | null>;
    location: ReadOnly<string | null>;
    source: ReadOnly<string | null>;
    key_columns: ReadOnly<string[] | null>;
    generation: ReadOnly<number | null>;
    enrolled_at: ReadOnly<Date | null>;
    last_polled_at: ReadOnly<Date | null>;
    source_version: ReadOnly<number | null>;
    archived_version: ReadOnly<number | null>;
    pending: ReadOnly<number | null>;
    gaps: ReadOnly<number | null>;
    last_error: ReadOnly<string | null>;
    oldest_pending_at: ReadOnly<Date | null>;
    expires_at: ReadOnly<Date | null>;
    baseline_owed: ReadOnly<boolean | null>;
    state: ReadOnly<string | null>;
    poll_error: ReadOnly<string | null>;
    fallback_reason: ReadOnly<string | null>;
    is_stale: ReadOnly<boolean | null>;
    is_readable: ReadOnly<boolean | null>;
    automation: ReadOnly<string[] | null>;
    rules: ReadOnly<string[] | null>;
    unjudged: ReadOnly<number | null>;
    ignored: ReadOnly<string[] | null>;
    retain: ReadOnly<string | null>;
    is_forgotten: ReadOnly<boolean | null>;
  };
  "audit.verifications": {
    table_name: ReadOnly<string | null>;
    finished_at: ReadOnly<Date | null>;
    passed: ReadOnly<boolean | null>;
    signed_position: ReadOnly<number | null>;
    signed_hash: ReadOnly<string | null>;
  };
  "audit.waivers": {
    table_name: ReadOnly<string | null>;
    generation: ReadOnly<number | null>;
    version: ReadOnly<number | null>;
    reason: ReadOnly<string | null>;
    recorded_at: ReadOnly<Date | null>;
    recorded_by: ReadOnly<string | null>;
  };
  "audit.watches": {
    service: ReadOnly<string | null>;
    kind: ReadOnly<string | null>;
    name: ReadOnly<string | null>;
    location: ReadOnly<string | null>;
    schedule: ReadOnly<string | null>;
    succeeded_at: ReadOnly<Date | null>;
    due_at: ReadOnly<Date | null>;
    retry_at: ReadOnly<Date | null>;
    error: ReadOnly<string | null>;
  };
}
