#!/usr/bin/env bash
# Drives the prompts and the live plan in a real terminal.
set -euo pipefail
SUITE=terminal scripts/with-conda.sh tmux tmux npx vitest run --maxWorkers=1
