#!/usr/bin/env bash
# 10,000 seeds of the simulator, half on each of two cores. `npm test` has the tests that show it can fail.
set -euo pipefail
npm run --silent simulate -- --seeds 5000 &
first=$!
status=0
npm run --silent simulate -- --from 5000 --seeds 5000 || status=$?
wait "$first" && exit "$status"
