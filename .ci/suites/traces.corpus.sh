#!/usr/bin/env bash
# Traces that other agent frameworks exported.
# Lane: computing
set -euo pipefail
CORPUS="${1:?Give the corpus folder.}" SUITE=traces npx vitest run
