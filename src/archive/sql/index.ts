// The archive's views, functions and triggers. docs/development.md says how to change them.
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";

/** Goes up with every change to the files. */
export const REVISION = 1;

/** In the order in which they are applied: each comes after what its signature, or a body in plain SQL, names. */
const ORDER: [folder: string, names: string][] = [
  ["hashes", "utc_text json_hash values_hash note_hash commit_hash batch_detail"],
  ["hashes", "salts_of change_leaf block_leaves leaf_groups rows_digest"],
  ["hashes", "entry_hash erasure_digest subject_text subject_digest table_digest coverage_digest"],
  ["access", "caller own_grants visible_tables visible_table visible_ids readable_table"],
  ["retention", "cuts retention"],
  ["blocks", "stored_changes salted_changes slots_of changes_under open_partition"],
  ["guards", "refuse_change remainder_of is_erasure guard_block guard_removal guard_commit guard_note guard_masks"],
  ["guards", "is_owner last_settings settings_are_recorded lifts_mask guard_entry confirm_entry confirm_table"],
  ["guards", "guard_new_note guard_new_schema guard_new_block guard_forgotten close_batch confirm_batch"],
  ["recording", "lock_ledger chain_entry add_noted_entry schema_id note_layout_start record_batches"],
  ["recording", "owe_baselines_at_seams record_gaps lock_coverage record_spans record_coverage record_table"],
  ["recording", "rules_position wants_baselines clock_steps_from note_clock_steps"],
  ["views", "whole_before writer_kind staleness"],
  ["views", "noted_entries tables commits whole_changes changes ledger coverage watches waivers grants migrations"],
  ["views", "mask_state findings reviews holds notifications verifications"],
  ["questions", "first_at versions_in missing_runs shortest carry carry_through"],
  ["replay", "replay_blocker replay_start inconsistent followed_by carry_runs replayed copy_baseline shorten_replay"],
  ["questions", "version_at as_of masks_at"],
  ["questions", "unchanged_columns identify_columns plan_between layouts layout_at column_id columns"],
  ["questions", "missing mask_key_check"],
  ["questions", "fits_type typed_values resolve_key key_forms has_form find_changes row_history plans_between trail"],
  ["questions", "live_row setters blame is_sum_of_changes diff pick latest_columns is_redacted edits_among reinserted"],
  ["caveats", "versions_text replayed_run version_caveats clock_caveats unseen_caveats caveats_of caveats"],
  ["net", "column_ids hidden_ids drops net_changes_of net_changes net_caveats"],
  ["paging", "is_listed latest_commits changes_from activity"],
  ["controls", "queue_for_judging record_findings review undoing"],
  ["retention", "refuse_held expiry_plan removable remove_through record_cut expire reclaim_disk"],
  ["erasure", "blanked refuse_altered erase_changes erase_commits record_erasure"],
  ["verify", "is_odd_time is_in_runs first_table_entry entry_problems rule_problems note_problems version_problems"],
  ["verify", "erasure_problems filing_problems layout_problems clock_problems table_problems verify"],
  ["access", "refuse_all_seeing grant_columns grant_reviewer grant_console grant_expirer"],
  ["access", "admit grant_writer grant_reader grant_reader_of_all grant_monitor revoke_reader revoke_all privileges"],
];

export const DEFINITION_FILES: string[] = ORDER.flatMap(([folder, names]) =>
  names.split(" ").map((name) => `${folder}/${name}.sql`),
);

// The SQL files are not compiled, so from dist they are found in the source tree.
const FOLDER = new URL(
  existsSync(new URL("hashes", import.meta.url)) ? "./" : "../../../../src/archive/sql/",
  import.meta.url,
);

/** All of them, as one script. */
export async function definitions(): Promise<string> {
  return (await Promise.all(DEFINITION_FILES.map((file) => readFile(new URL(file, FOLDER), "utf8")))).join("\n");
}
