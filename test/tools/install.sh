#!/usr/bin/env bash
# Installs the real Delta writers (Spark with Delta, and delta-rs) into a cache, once, and prints its folder.
# Needs Python 3.10+, Java 17+ and curl. The folder is a Python environment whose Spark has the Delta jars.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
delta=4.4.0
maven=${MAVEN_REPOSITORY:-https://repo1.maven.org/maven2}
jars=(
  "io/delta/delta-spark_4.1_2.13/$delta/delta-spark_4.1_2.13-$delta.jar"
  "io/delta/delta-storage/$delta/delta-storage-$delta.jar"
  "io/delta/delta-kernel-api/$delta/delta-kernel-api-$delta.jar"
  "io/delta/delta-kernel-defaults/$delta/delta-kernel-defaults-$delta.jar"
  "io/delta/delta-kernel-unitycatalog/$delta/delta-kernel-unitycatalog-$delta.jar"
  "org/postgresql/postgresql/42.7.7/postgresql-42.7.7.jar"
)
tools=${DELTA_AUDIT_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/delta-audit}/writers
wanted=$({ cat "$here/requirements.txt"; echo "${jars[*]}"; } | cksum)

if [ "$(cat "$tools/installed" 2>/dev/null)" != "$wanted" ]; then
  python3 -m venv "$tools" >&2
  "$tools/bin/pip" install --quiet --disable-pip-version-check -r "$here/requirements.txt" >&2
  spark_jars=$("$tools/bin/python" -c 'import pyspark; print(pyspark.__path__[0])')/jars
  for jar in "${jars[@]}"; do
    curl --fail --silent --show-error --location --retry 3 -o "$spark_jars/${jar##*/}" "$maven/$jar"
  done
  echo "$wanted" >"$tools/installed"
fi
echo "$tools"
