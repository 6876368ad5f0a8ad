#!/usr/bin/env bash
# Installs what the deployment tests run into a cache, once, and prints its folder: helm, kube-apiserver, etcd, buildah,
# docker-compose and the Dockerfile's Node from conda-forge, and from Debian Prometheus and netavark, without which
# buildah won't start. Needs micromamba and apt.
set -euo pipefail
node=$(sed -n 's/^ARG NODE_IMAGE=.*node:\([0-9]*\).*/\1/p' "$(dirname "$0")/../../Dockerfile")
packages=(kubernetes-helm=4.2 kubernetes-server=1.34 etcd buildah docker-compose)
tools=${DELTA_AUDIT_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/delta-audit}/deploy
debian=(prometheus netavark)
wanted="${packages[*]} nodejs=$node ${debian[*]}"

mkdir -p "$tools"
exec 9>"$tools/lock"
flock 9
if [ "$(cat "$tools/installed" 2>/dev/null)" != "$wanted" ]; then
  if ! command -v micromamba >/dev/null; then
    echo "The deployment tests need micromamba on PATH: https://mamba.readthedocs.io" >&2
    exit 1
  fi
  rm -rf "$tools/cluster" "$tools/node" "$tools/debian"
  micromamba create -y -q -p "$tools/cluster" -c conda-forge "${packages[@]}" >&2
  micromamba create -y -q -p "$tools/node" -c conda-forge "nodejs=$node" >&2
  # Unpacked, since installing the package would start a Prometheus on every interface.
  mkdir "$tools/debian"
  cd "$tools/debian"
  apt-get download -qq "${debian[@]}" >&2 || { apt-get update -qq && apt-get download -qq "${debian[@]}"; } >&2
  for package in *.deb; do dpkg-deb --extract "$package" .; done
  echo "$wanted" >"$tools/installed"
fi
echo "$tools"
