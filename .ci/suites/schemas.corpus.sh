#!/usr/bin/env bash
# Compiles the tool schemas of real MCP servers.
# Lane: computing
set -euo pipefail
CORPUS="${1:-$CORPUS}" SUITE=schemas npx vitest run
