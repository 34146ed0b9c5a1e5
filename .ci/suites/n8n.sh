#!/usr/bin/env bash
# What `check` predicts, against n8n's own engine. GRAPHS=N sets the number of random workflows.
# Lane: computing
set -euo pipefail
SUITE=n8n scripts/with-n8n.sh npx vitest run --silent=passed-only
