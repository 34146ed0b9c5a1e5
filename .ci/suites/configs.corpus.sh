#!/usr/bin/env bash
# Other clients' MCP configs, as people wrote them. Nothing in them is started or connected to.
# Lane: computing
set -euo pipefail
CORPUS="${1:?Give the corpus folder.}" SUITE=configs npx vitest run
