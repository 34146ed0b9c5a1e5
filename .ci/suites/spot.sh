#!/usr/bin/env bash
# The checker against Spot, an independent one.
# Lane: computing
set -euo pipefail
SUITE=spot scripts/with-conda.sh spot autfilt npx vitest run --maxWorkers=1 --testTimeout=600000
