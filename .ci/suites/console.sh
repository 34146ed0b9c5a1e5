#!/usr/bin/env bash
# Drives the web console in Chromium, and checks each page with axe.
set -euo pipefail
SUITE=console scripts/with-chromium.sh npx vitest run --maxWorkers=1
