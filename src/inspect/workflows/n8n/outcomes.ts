// What a node can put on its outputs, knowing only how many items came in.
import { isObject } from "../../../common/json.ts";
import { severalOf } from "../bounds.ts";
import { seemsToCount } from "../effects.ts";
import type { Basis } from "../types.ts";
import { isTrigger, listsRows } from "./effects.ts";
import { listAt, type N8nNode, objectAt, textOf } from "./export.ts";

/** `unsure`: one item, unless the node that made them gave more. */
export type Count = "one" | "unsure" | "many";

export interface NodeResult {
  /** The outputs that get items. */
  outputs: number[];
  count: Count;
  /** Follows the node's name. */
  text: string;
  basis?: Basis;
}

interface Router {
  labels: string[];
  /** An item that matches nothing is lost. */
  drops?: boolean;
  /** One item can leave by several outputs. */
  copies?: boolean;
}

const numbered = (length: number): string[] => Array.from({ length: Math.min(length, 100) }, (_, at) => String(at));

function switchOf({ version, parameters }: N8nNode): Router {
  const { mode, numberOutputs, outputsAmount } = parameters;
  if (mode === "expression") return { labels: numbered(Number(numberOutputs ?? outputsAmount) || 4) };
  const options = version >= 3 ? objectAt(parameters, "options") : parameters;
  const fallback = options.fallbackOutput ?? "none";
  const rules = listAt(parameters.rules, version >= 3 ? "values" : "rules");
  const named = rules.map((rule, at) => (isObject(rule) && textOf(rule.outputKey)) || String(at));
  const labels = version < 2 ? numbered(4) : named.length > 0 ? named : ["0"];
  return {
    labels: fallback === "extra" ? [...labels, textOf(options.renameFallbackOutput) ?? "Fallback"] : labels,
    drops: fallback === "none" || fallback === -1,
    copies: options.allMatchingOutputs === true,
  };
}

/** The outputs of a node that has several, apart from its error output. */
export function routerOf(node: N8nNode, wired: number): Router | undefined {
  const options = objectAt(node.parameters, "options");
  switch (node.type) {
    case "if":
      return { labels: ["true", "false"] };
    case "switch":
      return switchOf(node);
    case "compareDatasets":
      return { labels: ["In A only", "Same", "Different", "In B only"] };
    case "textClassifier": {
      const categories = listAt(node.parameters.categories, "categories");
      const labels = categories.map((one, at) => (isObject(one) && textOf(one.category)) || String(at));
      const other = options.fallback === "other";
      return { labels: other ? [...labels, "Other"] : labels, drops: !other, copies: options.multiClass === true };
    }
    case "sentimentAnalysis":
      return { labels: (textOf(options.categories) ?? "Positive,Neutral,Negative").split(/\s*,\s*/) };
    case "guardrails":
      return node.parameters.operation === "sanitize" ? undefined : { labels: ["Pass", "Fail"] };
    case "splitInBatches":
    case "respondToWebhook":
      return undefined;
    default: {
      const outputs = wired - (node.onError === "errorOutput" ? 1 : 0);
      return outputs > 1 ? { labels: numbered(outputs) } : undefined;
    }
  }
}

export function routed({ labels, drops, copies }: Router, count: Count, splits: boolean): NodeResult[] {
  const all = labels.map((_, output) => output);
  const to = (outputs: number[]): string => outputs.map((output) => `"${labels[output]}"`).join(" and ");
  const singly = all.map((output): NodeResult => ({ outputs: [output], count, text: `takes ${to([output])}` }));
  const lost: NodeResult[] = drops ? [{ outputs: [], count, text: "matches nothing, and drops the items" }] : [];
  const split = ((count === "one" || !splits) && !copies ? [] : severalOf(all)).map((outputs): NodeResult => {
    const unseen = count === "unsure" && !copies;
    const text = `${unseen ? "gets several items, and " : ""}sends items to ${to(outputs)}`;
    return { outputs, count, text, basis: unseen ? "unseen" : "data" };
  });
  return [...singly, ...lost, ...split];
}

export const codeOf = ({ parameters }: N8nNode): string =>
  textOf(parameters.jsCode ?? parameters.pythonCode ?? parameters.functionCode) ?? "";

const singleTriggers = /^(webhook|cron|interval|start|(manual|schedule|form|chat|error|telegram|slack|mcp)Trigger)$/;
const reshapes = /^(code|function|httpRequest|executeWorkflow|extractFromFile|spreadsheetFile|itemLists|html)$/;

/** Whether it is meant to make several items of one. */
export const fansOut = (node: N8nNode): boolean =>
  node.type === "splitOut" || (listsRows(node) && !/Exists$/.test(String(node.parameters.operation)));

function countAfter(node: N8nNode, count: Count): Count {
  const { type, parameters } = node;
  if (isTrigger(node)) return singleTriggers.test(type) ? "one" : "unsure";
  if (type === "aggregate" || (type === "limit" && (parameters.maxItems ?? 1) === 1)) return "one";
  if (type === "summarize") return parameters.fieldsToSplitBy ? count : "one";
  if (fansOut(node)) return "many";
  return count === "one" && reshapes.test(type) && parameters.mode !== "runOnceForEachItem" ? "unsure" : count;
}

function whyEmpty(node: N8nNode): string | undefined {
  if (node.type === "filter") return "keeps no item";
  if (node.type === "splitOut") return "gets an empty list, and gives no item";
  if (node.type === "removeDuplicates" && /Previous/.test(String(node.parameters.operation))) return "keeps no item";
  if (/\breturn\s+\[\s*\]/.test(codeOf(node))) return "returns no item";
  return listsRows(node) ? "finds nothing, and gives no item" : undefined;
}

/** For a node with one output, or with the two of Respond to Webhook. */
export function passed(node: N8nNode, arrived: Count): NodeResult[] {
  const { type, version, parameters } = node;
  const both = type === "respondToWebhook" && (version === 1.3 || parameters.enableResponseOutput === true);
  const [count, empty] = [countAfter(node, arrived), whyEmpty(node)];
  const text = isTrigger(node) ? "fires" : type === "respondToWebhook" ? "responds" : "completes";
  return [{ outputs: both ? [0, 1] : [0], count, text }, ...(empty ? [{ outputs: [], count, text: empty }] : [])];
}

/** A loop with no condition can still end when a request or some code gives no item, as paging does. */
export const runsDry = ({ type }: N8nNode, count: Count): NodeResult[] =>
  reshapes.test(type) ? [{ outputs: [], count, text: "gives no item", basis: "unseen" }] : [];

export type MergeMode = "any" | "all" | "pairs" | "matches" | "sql";

/** `all` waits for both inputs. `pairs` and `matches` run with one, and then give nothing. */
export function mergeModeOf({ type, version, parameters }: N8nNode): MergeMode {
  const { mode, combineBy, combinationMode, joinMode = "keepMatches" } = parameters;
  if (type !== "merge") return "any";
  if (mode === "chooseBranch") return "all";
  if (mode === "combineBySql") return "sql";
  if (mode !== "combine" || version < 2) return "any";
  const by = textOf(combineBy ?? combinationMode) ?? "Fields";
  if (by.endsWith("Fields")) return joinMode === "keepMatches" ? "matches" : "any";
  return by.endsWith("Position") && objectAt(parameters, "options").includeUnpaired === true ? "any" : "pairs";
}

/** Whether a node's conditions compare a number with a bound, as the exit of a counted loop does. */
export function countsRounds({ type, parameters }: N8nNode): boolean {
  const text = JSON.stringify(parameters);
  if (!/^(if|switch|filter)$/.test(type)) return text.includes("$runIndex");
  return /"operation":"(gte?|lte?|larger|smaller|after|before)|noItemsLeft/.test(text) || seemsToCount(text);
}
