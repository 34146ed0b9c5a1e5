#!/usr/bin/env bash
# The engine on a real Temporal server and a real PostgreSQL, with real workers.
# Lane: waiting
set -euo pipefail
scripts/with-cluster.sh npx vitest run --config suites/cluster/vitest.config.ts
