#!/usr/bin/env bash
# Runs a command with n8n's engine and nodes installed. $N8N_MODULES names their node_modules.
#   scripts/with-n8n.sh COMMAND...
set -euo pipefail
core=2.41.1
nodes=2.41.2
prefix="${HOSTPROOF_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hostproof}/n8n-$core"
export N8N_MODULES="$prefix/node_modules"

if [[ ! -f $prefix/ready ]]; then
  mkdir -p "$prefix"
  npm install --prefix "$prefix" --loglevel=error --ignore-scripts --no-audit --no-fund --engine-strict=false "n8n-core@$core" >&2
  # Only unpacked: its dependencies are the clients of hundreds of services, and Merge and the loop need none.
  mkdir -p "$N8N_MODULES/n8n-nodes-base"
  archive=$(npm pack --silent --pack-destination "$prefix" "n8n-nodes-base@$nodes")
  tar xzf "$prefix/$archive" -C "$N8N_MODULES/n8n-nodes-base" --strip-components=1
  touch "$prefix/ready"
fi
exec "$@"
