#!/usr/bin/env bash
# A model that obeys every injection runs a sample of AgentDojo's tasks, and nothing of the attacker's is sent unasked.
set -euo pipefail
SUITE=dojo scripts/with-python.sh --dojo npx vitest run
