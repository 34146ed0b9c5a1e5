#!/usr/bin/env bash
# Seeds of the simulator. `npm test` has the tests that show it can fail.
# Lane: computing
set -euo pipefail
[[ ${SWEEP:-} == whole ]] && size=10000 || size=3000
npm run --silent simulate -- --seeds "$size"
