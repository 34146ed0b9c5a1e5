#!/usr/bin/env bash
# Drives the web console in Chromium, and checks each page with axe. Gets Debian's chromium if none is installed.
set -euo pipefail
if [[ -z ${CHROMIUM:-} ]] && ! command -v chromium chromium-browser google-chrome >/dev/null; then
  command -v apt-get >/dev/null || { echo "The console suite needs chromium on PATH, or in CHROMIUM." >&2; exit 1; }
  root=()
  ((EUID == 0)) || root=(sudo)
  "${root[@]}" apt-get update -qq
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null
fi
SUITE=console npx vitest run --maxWorkers=1
