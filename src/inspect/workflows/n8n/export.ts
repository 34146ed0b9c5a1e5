// Reads the JSON that n8n downloads, copies or exports.
import type { Locate } from "../../../common/document.ts";
import { isContainer, isObject, type Json, type JsonObject } from "../../../common/json.ts";
import { type Place, ProblemError } from "../../../common/problem.ts";
import { didYouMean } from "../../../common/suggest.ts";
import { requireSize } from "../bounds.ts";

export interface N8nNode {
  name: string;
  /** Without its package: `httpRequest`. */
  type: string;
  version: number;
  parameters: JsonObject;
  position: [number, number];
  disabled: boolean;
  executeOnce: boolean;
  alwaysOutputData: boolean;
  tries: number;
  onError: "stop" | "regularOutput" | "errorOutput";
  place: Place;
}

export interface Wire {
  from: string;
  output: number;
  to: string;
  input: number;
  /** `main` carries items. `ai_tool` and the like attach `from` to `to`. */
  type: string;
}

export interface N8nExport {
  id?: string;
  name?: string;
  nodes: Map<string, N8nNode>;
  wires: Wire[];
  /** The order of n8n 0.x: level by level, not branch by branch. */
  legacyOrder: boolean;
}

type Path = (string | number)[];

export const isN8nExport = (value: unknown): value is JsonObject =>
  isObject(value) && Array.isArray(value.nodes) && isContainer(value.connections);

/** The object at a key of a node's parameters, which an export leaves out when it is the default. */
export const objectAt = (value: Json | undefined, key: string): JsonObject =>
  isObject(value) && isObject(value[key]) ? value[key] : {};

export const listAt = (value: Json | undefined, key: string): Json[] =>
  isObject(value) && Array.isArray(value[key]) ? value[key] : [];

export const textOf = (value: Json | undefined): string | undefined => (typeof value === "string" ? value : undefined);

const inputsMax = 100;

export function readExport(value: JsonObject, locate: Locate, file: string): N8nExport {
  const malformed = (path: Path, cause: string, hint = ""): ProblemError => {
    const remedy = hint.trim() || "Download the workflow from n8n again.";
    return new ProblemError({ code: "WORKFLOW_MALFORMED", cause, remedy, ...locate(path) });
  };
  const listed = listAt(value, "nodes");
  requireSize(file, { nodes: listed.length });
  const nodes = new Map<string, N8nNode>();
  for (const [index, node] of listed.entries()) {
    const path = ["nodes", index];
    if (!isObject(node) || typeof node.name !== "string" || typeof node.type !== "string") {
      throw malformed(path, 'This node has no "name" or no "type".');
    }
    if (node.type.endsWith(".stickyNote")) continue;
    if (nodes.has(node.name)) throw malformed(path, `Two nodes are named "${node.name}".`, "Rename one of them.");
    nodes.set(node.name, nodeOf(node, node.name, node.type, locate([...path, "name"])));
  }

  const wires: Wire[] = [];
  for (const [from, types] of Object.entries(objectAt(value, "connections"))) {
    // n8n keeps, and never reads, the connections of a node that is gone.
    if (!nodes.has(from) || types === null) continue;
    if (!isObject(types)) throw malformed(["connections", from], `The connections of "${from}" are not an object.`);
    for (const [type, outputs] of Object.entries(types)) {
      const path = ["connections", from, type];
      if (outputs === null) continue;
      if (!Array.isArray(outputs) || outputs.some((targets) => targets !== null && !Array.isArray(targets))) {
        throw malformed(path, `The connections of "${from}" are not a list for each output.`);
      }
      for (const [output, targets] of (outputs as (Json[] | null)[]).entries()) {
        for (const [index, target] of (targets ?? []).entries()) {
          const { node: to, index: input = 0 } = isObject(target) ? target : ({} as JsonObject);
          const at = [...path, output, index];
          if (typeof to !== "string" || !Number.isInteger(input) || Number(input) < 0 || Number(input) > inputsMax) {
            throw malformed(at, `A connection of "${from}" names no node or no input.`);
          }
          if (!nodes.has(to)) {
            throw malformed(at, `"${from}" is connected to "${to}", which is no node.`, didYouMean(to, nodes.keys()));
          }
          requireSize(file, { edges: wires.push({ from, output, to, input: Number(input), type }) });
        }
      }
    }
  }
  // Copied nodes have no settings, and are pasted into a workflow that has today's order.
  const legacyOrder = isObject(value.settings) && value.settings.executionOrder !== "v1";
  return { id: textOf(value.id), name: textOf(value.name), nodes, wires, legacyOrder };
}

function nodeOf(node: JsonObject, name: string, type: string, place: Place): N8nNode {
  const [x, y] = listAt(node, "position");
  const continues = node.continueOnFail === true || node.onError === "continueRegularOutput";
  return {
    name,
    type: type.slice(type.lastIndexOf(".") + 1),
    version: Number(node.typeVersion) || 1,
    parameters: objectAt(node, "parameters"),
    position: [Number(x) || 0, Number(y) || 0],
    disabled: node.disabled === true,
    executeOnce: node.executeOnce === true,
    alwaysOutputData: node.alwaysOutputData === true,
    tries: node.retryOnFail === true ? Math.min(5, Math.max(2, Number(node.maxTries) || 3)) : 1,
    onError: node.onError === "continueErrorOutput" ? "errorOutput" : continues ? "regularOutput" : "stop",
    place,
  };
}
