#!/usr/bin/env bash
# Runs a command with the official Python SDKs of MCP and A2A installed. $HOSTPROOF_PYTHON names their interpreter.
#   scripts/with-python.sh [--dojo] COMMAND...     --dojo: with AgentDojo in place of the A2A SDK
set -euo pipefail
pins=("mcp==2.4.1" "a2a-sdk[http-server,grpc]==1.4.1" "uvicorn==0.58.0")
if [[ ${1:-} == --dojo ]]; then
  pins[1]="agentdojo==0.1.35"
  shift
fi
cache="${HOSTPROOF_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hostproof}"
venv="$cache/python-$(printf '%s\n' "${pins[@]}" | cksum | cut -d' ' -f1)"
export HOSTPROOF_PYTHON="$venv/bin/python"

mkdir -p "$cache"
(
  # Two suites may start at once. macOS has no flock.
  if command -v flock >/dev/null; then flock 9; fi
  [[ -f $venv/ready && -x $HOSTPROOF_PYTHON ]] && exit
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null ||
    { echo "This suite needs python3, 3.10 or later." >&2; exit 1; }
  python3 -m venv --clear "$venv"
  "$HOSTPROOF_PYTHON" -m pip install --quiet --disable-pip-version-check "${pins[@]}" >&2
  touch "$venv/ready"
) 9>"$venv.lock"
exec "$@"
