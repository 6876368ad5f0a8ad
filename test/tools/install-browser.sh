#!/usr/bin/env bash
# Installs Debian's Chromium, once, for the tests of the HTML report, and prints its path. CHROMIUM names another one.
set -euo pipefail
if ! command -v "${CHROMIUM:-chromium}"; then
  export DEBIAN_FRONTEND=noninteractive
  apt-get update -qq >&2
  apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core >&2
  command -v chromium
fi
