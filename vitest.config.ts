import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

// `npm test` needs only Node. Suites that need more live in suites/ and run with SUITE=<folder> (see .ci/suites).
const suite = process.env.SUITE;

export default defineConfig({
  test: {
    include: suite ? [`suites/${suite}/**/*.test.ts`] : ["src/**/*.test.ts", "test/**/*.test.ts"],
    // The default leaves a core idle, which on two cores doubles the time.
    maxWorkers: suite ? undefined : Math.max(2, availableParallelism() - 1),
    // Generous, because many tests start real processes. No test asserts a speed.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
