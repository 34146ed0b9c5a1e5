#!/usr/bin/env bash
# Runs a command with the official MCP conformance tool installed. $MCP_CONFORMANCE names its entry point.
#   scripts/with-conformance.sh COMMAND...
set -euo pipefail
version=0.2.0-alpha.12
cache="${HOSTPROOF_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hostproof}"
prefix="$cache/mcp-conformance-$version"
export MCP_CONFORMANCE="$prefix/node_modules/@modelcontextprotocol/conformance/dist/index.js"

mkdir -p "$prefix"
(
  # Two suites may start at once. macOS has no flock.
  if command -v flock >/dev/null; then flock 9; fi
  [[ -f $prefix/ready ]] && exit
  npm install --prefix "$prefix" --loglevel=error --ignore-scripts --no-audit --no-fund \
    "@modelcontextprotocol/conformance@$version" >&2
  touch "$prefix/ready"
) 9>"$prefix.lock"
exec "$@"
