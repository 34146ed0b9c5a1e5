#!/usr/bin/env bash
# The engine on a real Temporal server and a real PostgreSQL, with real workers.
# Lane: waiting
set -euo pipefail
SUITE=cluster scripts/with-cluster.sh npx vitest run --maxWorkers=1 --testTimeout=600000
