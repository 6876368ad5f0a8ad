apiVersion: v2
name: delta-audit
description: Archives every commit and changed row of Delta Lake tables in Postgres, before VACUUM forgets them
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.25.0-0"
keywords: [delta-lake, databricks, audit, postgres]
