# yaml-language-server: $schema=config.schema.json
# docs/configuration.md explains every setting. Secrets come from the environment, never from this file.

defaults: # any per-table setting
  maxLag: 2h
  automation: ["svc-*", dbt@example.com] # every other writer is manual
  noise: [_updated_at] # rules and --net look past what automation does to these
  mask:
    "*_ssn": redact # a pattern also covers columns that are added later

tables:
  # Through a Databricks SQL warehouse. A poll wakes it, so the default is hourly.
  - table: main.health.profiles
    key: [patient_id]
    schedule: "0 * * * *"
    mask: { email: hash, notes: redact, etl_ts: ignore }

  # Every table of a schema, read from storage wherever Unity Catalog allows it.
  - table: main.finance.*
    exclude: ["tmp_*"]
    via: auto

  # Straight from storage, every minute. Inserts are only counted; updates and deletes are kept.
  - path: s3://lake/orders
    name: orders
    key: [order_id]
    start: latest
    capture: mutations
    snapshot: never
    retain: 7y # older changes expire; who and when stay

  # Every Delta table under a prefix: who and when alone.
  - path: abfss://lake@example.dfs.core.windows.net/silver/*
    capture: commits

rules:
  - name: bank-details
    tables: ["main.finance.*"]
    when: { manual: true, columns: [bank_account] }
    severity: critical
  - name: mass-delete
    when: { deletedOver: 5% }

notify:
  - urlFrom: AUDIT_SLACK_URL # the name of an environment variable
    format: slack
    severity: warning

service:
  concurrency: 2
  shutdownTimeout: 25s

verify:
  schedule: "0 3 * * *"
  receipts: s3://audit-receipts/delta-audit
