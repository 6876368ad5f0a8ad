#!/usr/bin/env bash
# The corpus from local storage, into the server and into an embedded archive side by side.
set -euo pipefail
env -u DATABASE_URL ../shared/bin/check-corpus &
embedded=$!
../shared/bin/check-corpus
wait "$embedded"
