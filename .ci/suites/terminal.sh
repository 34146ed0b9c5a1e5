#!/usr/bin/env bash
# Drives the prompts and the live plan in a real terminal. Needs tmux, and gets it from conda-forge if it is missing.
set -euo pipefail
if ! command -v tmux >/dev/null; then
  prefix="$HOSTPROOF_CACHE/tmux"
  command -v micromamba >/dev/null || [[ -x $prefix/bin/tmux ]] || { echo "The terminal suite needs tmux." >&2; exit 1; }
  [[ -x $prefix/bin/tmux ]] || micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge tmux
  export PATH="$PATH:$prefix/bin"
fi
SUITE=terminal npx vitest run --maxWorkers=1
