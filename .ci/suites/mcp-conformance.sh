#!/usr/bin/env bash
# The client scenarios of the official MCP conformance tool, on loopback.
set -euo pipefail
SUITE=mcp-conformance scripts/with-conformance.sh npx vitest run
