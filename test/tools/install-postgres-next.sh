#!/usr/bin/env bash
# Installs Postgres 18 from conda-forge into a cache, once, and prints its bin folder. The tests restore an archive into
# it, as a major version other than the system's. Needs micromamba.
set -euo pipefail
major=18
cache=${XDG_CACHE_HOME:-$HOME/.cache}
# Postgres refuses to run as root, and the user that it runs as can't enter root's home.
[ "$(id -u)" != 0 ] || cache=/var/cache
prefix=${DELTA_AUDIT_TOOLS:-$cache/delta-audit}/postgres-$major

if [ ! -e "$prefix/installed" ]; then
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "postgresql=$major" >&2
  touch "$prefix/installed"
fi
echo "$prefix/bin"
