#!/usr/bin/env bash
# Runs a command with Chromium installed. It gets Debian's, unless one is on the PATH or named in $CHROMIUM.
#   scripts/with-chromium.sh COMMAND...
set -euo pipefail
if [[ -z ${CHROMIUM:-} ]] && ! command -v chromium chromium-browser google-chrome >/dev/null; then
  command -v apt-get >/dev/null || { echo "The console suite needs chromium on PATH, or in CHROMIUM." >&2; exit 1; }
  root=()
  ((EUID == 0)) || root=(sudo)
  "${root[@]}" apt-get update -qq
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null
fi
exec "$@"
