#!/usr/bin/env bash
# Kills the demo 200 times with SIGKILL, and checks the bank's ledger against the journal. KILLS=N sets another count.
set -euo pipefail
SUITE=kill npx vitest run
