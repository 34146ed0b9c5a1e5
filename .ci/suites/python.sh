#!/usr/bin/env bash
# Written plans run against an MCP server and an A2A agent on the official Python SDKs.
set -euo pipefail
SUITE=python scripts/with-python.sh npx vitest run
