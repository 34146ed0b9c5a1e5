import type { Place } from "../../common/problem.ts";
import type { PropertyReport, Report } from "../../logic/report.ts";

/** A verdict on another system. Findings of one property share its id, and `step` tells them apart. */
export interface Finding extends PropertyReport {
  /** The property in a few words. */
  title?: string;
  /** What to change. */
  remedy?: string;
  place?: Place;
}

export interface Inspection extends Report {
  properties: Finding[];
  /** What the file was read as, in a few words. */
  source?: string;
  /** What the verdicts take for granted. */
  assumptions?: string[];
}

export type NodeState = "running" | "completed" | "failed" | "waiting" | "canceled";

/** An event of a counterexample that can be shown on a graph. */
export interface PathEvent {
  text: string;
  /** The id of the graph's node at which it happens, and the state in which it leaves that node. */
  node?: string;
  state?: NodeState;
  place?: Place;
}

export interface PlainGraph {
  nodes: { id: string; label?: string; detail?: string }[];
  edges: { from: string; to: string; label?: string; dashed?: boolean }[];
}

/** What a report is about. */
export interface Subject {
  file: string;
  graph?: PlainGraph;
}

export const isPathEvent = (event: unknown): event is PathEvent =>
  typeof event === "object" && event !== null && typeof (event as PathEvent).text === "string";
