#!/usr/bin/env bash
# Runs a command with Temporal's `temporal` and PostgreSQL's `postgres` on the PATH, installing them if need be:
#   scripts/with-cluster.sh COMMAND [ARG...]
# suites/cluster/cluster.ts starts them on loopback, since its tests stop and restart them.
set -euo pipefail
cache="${HOSTPROOF_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hostproof}"

from_conda() {
  command -v micromamba >/dev/null || { echo "This needs $1, or micromamba to install it." >&2; exit 1; }
  micromamba create --quiet --yes --prefix "$cache/$1" --channel conda-forge "$2" >&2
}
add_debian_postgres() { for bin in /usr/lib/postgresql/*/bin; do PATH="$PATH:$bin"; done; }

export PATH="$PATH:$cache/temporal/bin"
command -v temporal >/dev/null || from_conda temporal temporalio-cli

add_debian_postgres
if ! command -v initdb >/dev/null; then
  if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
    PATH="$PATH:$cache/postgres/bin"
    command -v initdb >/dev/null || from_conda postgres postgresql
  else
    apt-get update -qq >&2 && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y postgresql >&2
    add_debian_postgres
  fi
fi

exec "$@"
