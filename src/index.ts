// The library. Whatever is exported here is kept working in every later release, so it is little.
export type { FileValue } from "./common/file.ts";
export { ExactNumber } from "./common/number.ts";
export { type Problem, ProblemError } from "./common/problem.ts";
export { Refused } from "./communication/refused.ts";
export type { FunctionContext, HostFunction } from "./communication/types.ts";
export type { HostOptions } from "./config/load.ts";
export type { Guard } from "./core/types.ts";
export { createHost } from "./host/host.ts";
export type { Host, RunOptions } from "./host/types.ts";
export type { Run, RunStep, RunUpdate, Wait } from "./journal/run.ts";
export type { Plan } from "./plan/types.ts";
