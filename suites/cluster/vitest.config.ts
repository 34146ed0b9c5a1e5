import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["suites/cluster/*.test.ts"],
    globalSetup: "suites/cluster/setup.ts",
    maxWorkers: 1,
    maxConcurrency: 3,
    testTimeout: 600_000,
    hookTimeout: 120_000,
  },
});
