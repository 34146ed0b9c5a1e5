#!/usr/bin/env bash
# Kills the demo with SIGKILL, and checks the bank's ledger against the journal. KILLS=N sets the count.
set -euo pipefail
[[ ${SWEEP:-} == whole ]] && size=200 || size=60
KILLS="${KILLS:-$size}" SUITE=kill npx vitest run
