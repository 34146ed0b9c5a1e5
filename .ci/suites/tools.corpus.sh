#!/usr/bin/env bash
# Real servers' tool lists and real Agent Cards pass validation, and search finds their tools among thousands.
# Lane: computing
set -euo pipefail
CORPUS="${1:-${CORPUS:?Give the folder of the corpus.}}" SUITE=tools npx vitest run
