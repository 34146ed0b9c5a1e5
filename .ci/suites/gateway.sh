#!/usr/bin/env bash
# The gateway with real clients: the Python SDK, a LangGraph agent, and the MCP conformance tool.
set -euo pipefail
SUITE=gateway scripts/with-python.sh scripts/with-conformance.sh npx vitest run
