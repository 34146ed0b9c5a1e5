#!/usr/bin/env bash
# The checker against Spot, an independent one. Spot comes from conda-forge unless it is on the PATH.
set -euo pipefail
prefix="${HOSTPROOF_CACHE:-$HOME/.cache/hostproof}/spot"
export PATH="$PATH:$prefix/bin"

if ! command -v autfilt >/dev/null; then
  command -v micromamba >/dev/null || { echo "This suite needs Spot, or micromamba to install it." >&2; exit 1; }
  micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge spot
fi
SUITE=spot npx vitest run --testTimeout=600000
