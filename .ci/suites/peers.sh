#!/usr/bin/env bash
# The official Python clients of MCP and A2A, and the MCP conformance tool, against the host as a server.
set -euo pipefail
SUITE=peers scripts/with-python.sh scripts/with-conformance.sh npx vitest run
