#!/usr/bin/env bash
# `check` on n8n exports and LangGraph dumps that others wrote.
# Lane: computing
set -euo pipefail
CORPUS="${1:?Give the corpus folder.}" SUITE=workflows npx vitest run
