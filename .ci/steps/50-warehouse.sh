#!/usr/bin/env bash
# Runs the corpus of real tables through `npm run warehouse`, and checks that a large result streams in bounded memory.
set -euo pipefail
work=$(mktemp -d)
node --import tsx test/warehouse/main.ts >"$work/env" &
warehouse=$!
trap 'kill "$warehouse"; wait "$warehouse" || true; chmod -R u+w "$work"; rm -rf "$work"' EXIT
until grep -q '^DATABRICKS_TOKEN=' "$work/env"; do
  kill -0 "$warehouse"
  sleep 1
done
set -a
# shellcheck source=/dev/null
source "$work/env"
set +a

node --import tsx bench/warehouse-stream.ts &
jobs=($!)

if [ -x ../shared/bin/check-corpus ]; then
  # Spark refuses time travel to log files older than a week, so it reads a fresh copy.
  cp -R ../shared/corpus "$work/corpus"
  # docs/databricks.md gives Spark's own error for each of these.
  unreadable='in-commit-timestamps-cdc'
  find "$work/corpus" -mindepth 1 -maxdepth 1 -type d -printf '%f\n' | sort | grep -vxE "$unreadable" |
    xargs -n 8 -P 2 ../shared/bin/check-corpus --via warehouse --corpus "$work/corpus" &
  jobs+=($!)
fi

status=0
for job in "${jobs[@]}"; do wait "$job" || status=1; done
exit "$status"
