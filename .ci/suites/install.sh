#!/usr/bin/env bash
# Installs the last commit from a clone, a tarball and a git URL, with no compiler on PATH. Needs git and the npm registry.
# Lane: computing
set -euo pipefail
SUITE=install npx vitest run
