// The library. Whatever is exported here is kept working in every later release, so it is little.
export { type Problem, ProblemError } from "./common/problem.ts";
export type { HostFunction } from "./communication/types.ts";
export type { HostOptions } from "./config/load.ts";
export type { Guard } from "./core/types.ts";
export { createHost } from "./host.ts";
export type { Host, RunOptions } from "./host-types.ts";
export type { Plan } from "./plan/types.ts";
export type { Run, RunStep, RunUpdate, Wait } from "./runtime/run.ts";
