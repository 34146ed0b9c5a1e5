#!/usr/bin/env bash
# The checker against the agreed verdicts and state counts of the Model Checking Contest.
# Lane: computing
set -euo pipefail
CORPUS="${1:?Give the corpus folder.}" SUITE=mcc npx vitest run --testTimeout=600000
