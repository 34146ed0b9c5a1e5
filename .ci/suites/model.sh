#!/usr/bin/env bash
# A real model plans, and its plan runs on the reference filesystem server. The first run downloads 3.4 GB.
# Lane: alone
set -euo pipefail
SUITE=model scripts/with-model.sh npx vitest run --maxWorkers=1
