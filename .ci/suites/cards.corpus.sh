#!/usr/bin/env bash
# Real Agent Cards load as valid. They are served on loopback, and no address in them is contacted.
set -euo pipefail
CORPUS="${1:-${CORPUS:?Give the folder of the corpus.}}" SUITE=cards npx vitest run
