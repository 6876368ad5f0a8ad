#!/usr/bin/env bash
# Installs MinIO, Azurite and fake-gcs-server into a cache, once, and prints its folder. Needs micromamba, npm and Go.
set -euo pipefail
minio=2025.01.20.14.49.07
# The last line that runs on Node 20.
azurite=3.35.0
fake_gcs=v1.53.1
tools=${DELTA_AUDIT_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/delta-audit}/stores
mkdir -p "$tools"

# once NAME VERSION COMMAND…
once() {
  local mark="$tools/$1.installed" version=$2
  shift 2
  [ "$(cat "$mark" 2>/dev/null)" != "$version" ] || return 0
  "$@" >&2
  echo "$version" >"$mark"
}

once minio "$minio" micromamba create --yes --quiet -p "$tools/minio" -c conda-forge "minio-server=$minio" &
installs=($!)
once azurite "$azurite" npm install --prefix "$tools/azurite" --ignore-scripts --no-audit --no-fund --loglevel error "azurite@$azurite" &
installs+=($!)
once gcs "$fake_gcs" env GOBIN="$tools/gcs" CGO_ENABLED=0 go install -gcflags=all="-N -l" -ldflags="-s -w" "github.com/fsouza/fake-gcs-server@$fake_gcs" &
installs+=($!)
for install in "${installs[@]}"; do wait "$install"; done
echo "$tools"
