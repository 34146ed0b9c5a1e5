export { type Problem, ProblemError } from "../common/problem.ts";
export { type CheckOptions, check, type Property } from "./check.ts";
export { type DiagramFormat, type DrawOptions, drawModel, drawTrace } from "./draw.ts";
export type { Progress } from "./explore.ts";
export type { Logic } from "./formula.ts";
export type { Model, Transition } from "./model.ts";
export { compileMonitor, type Monitor } from "./monitor.ts";
export type { MonitorVerdict } from "./monitor-automaton.ts";
export type { Counterexample, PropertyReport, Report, Verdict } from "./report.ts";
