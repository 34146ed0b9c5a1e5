#!/usr/bin/env bash
# Runs a command with a program on the PATH, which comes from a package of conda-forge if it is missing.
#   scripts/with-conda.sh PACKAGE PROGRAM COMMAND...
set -euo pipefail
prefix="${HOSTPROOF_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hostproof}/$1"
export PATH="$PATH:$prefix/bin"

if ! command -v "$2" >/dev/null; then
  command -v micromamba >/dev/null || { echo "This needs $1, or micromamba to install it." >&2; exit 1; }
  micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$1" >&2
fi
exec "${@:3}"
