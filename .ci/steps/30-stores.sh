#!/usr/bin/env bash
# The corpus from MinIO and from Azurite, side by side.
set -euo pipefail
corpus_in() {
  npx tsx test/stores/with-store.ts "$1" ../shared/corpus ../shared/bin/check-corpus --prefix | sed -u "s/^/$1: /"
}
corpus_in s3 &
s3=$!
status=0
corpus_in azure || status=$?
wait "$s3"
exit "$status"
