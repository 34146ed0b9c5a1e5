// TMDB (as TaskBench records) and NESTFUL, read into capabilities and cases.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Capability } from "../../src/common/capability.ts";
import type { Json, JsonObject } from "../../src/common/json.ts";
import { mapLeaves } from "../../src/common/json.ts";
import type { Plan } from "../../src/plan/types.ts";
import type { Graph } from "./score.ts";

export interface Case {
  id: string;
  set: string;
  /** Every third case of each file, from the first. */
  isTuning: boolean;
  request: string;
  tools: Capability[];
  gold: Graph;
  /** The answer as a plan, for when the case serves as history. */
  plan: Plan;
}

type Answer = Pick<Case, "request" | "gold" | "plan">;

const readJson = <T>(file: string): T => JSON.parse(readFileSync(file, "utf8"));
const readLines = <T>(file: string): T[] =>
  readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

const stepId = (index: number): string => String.fromCharCode(97 + index);

const casesOf = (set: string, tools: Capability[], answers: Answer[]): Case[] =>
  answers.map((answer, index) => ({ id: `${set}-${index}`, set, isTuning: index % 3 === 0, tools, ...answer }));

function capability(id: string, description: string, more: Partial<Capability> & { inputSchema: JsonObject }) {
  const [entity = "", name = ""] = id.split("/");
  return { id, entity, name, description, protocol: "mcp", effect: "read", ...more } satisfies Capability;
}

/** TMDB's tools come with no schemas. As in its API, a search takes a query, a chart nothing, and the rest an id. */
function tmdbArgument(description: string): string | undefined {
  if (description.includes("Search")) return "query";
  return /\bID\b|\bfor a\b|\bTV (season|episode)\b/i.test(description) ? "id" : undefined;
}

interface TmdbRecord {
  user_request: string;
  task_nodes: { task: string }[];
  task_links: { source: string; target: string }[];
}

/** The answers have no arguments either, so a query is the request's last run of capitalised words. */
const titleIn = (request: string): string =>
  request
    .replace(/\b(?:TV|I|(?:season|episode) \d+)\b|['’]s\b/gi, "-")
    .match(/(?<= )[A-Z\d][\w:]*(?: (?:(?:of|the) )*[A-Z\d][\w:]*)*/g)
    ?.at(-1) ?? request;

function tmdb(folder: string): Case[] {
  const { nodes } = readJson<{ nodes: { id: string; desc: string }[] }>(join(folder, "tool_desc.json"));
  const tools = nodes.map(({ id, desc }) => {
    const name = tmdbArgument(desc);
    const properties = name ? { [name]: { type: "string" } } : {};
    return capability(`tmdb/${id}`, desc, {
      inputSchema: { type: "object", properties, required: Object.keys(properties) },
    });
  });
  const answers = readLines<TmdbRecord>(join(folder, "data.jsonl")).map((record): Answer => {
    const calls = record.task_nodes.map(({ task }) => `tmdb/${task}`);
    const edges = record.task_links.map(({ source, target }): [string, string] => [`tmdb/${source}`, `tmdb/${target}`]);
    const steps = calls.map((call, index) => {
      const name = tmdbArgument(tools.find(({ id }) => id === call)?.description ?? "");
      const parent = calls.slice(0, index).findLastIndex((from) => edges.some(([a, b]) => a === from && b === call));
      const value = parent < 0 ? titleIn(record.user_request) : `\${{ steps.${stepId(parent)}.text }}`;
      return [stepId(index), { call, with: name ? { [name]: value } : {} }];
    });
    return { request: record.user_request, gold: { nodes: calls, edges }, plan: { steps: Object.fromEntries(steps) } };
  });
  return casesOf("tmdb", tools, answers);
}

type Parameters = Record<
  string,
  { type?: string; description?: string; required?: boolean; enum?: Json[]; allowed_values?: Json[] }
>;
type NestfulTool = { name: string; description: string } & Partial<
  Record<"path_parameters" | "query_parameters" | "arguments" | "output_parameters", Parameters>
>;
interface NestfulRecord {
  input: string;
  output: { name: string; arguments: JsonObject; label?: string }[];
}

function objectSchema(parameters: Parameters): JsonObject {
  const properties = Object.entries(parameters).map(([name, parameter]) => {
    const written = `${parameter.type}`.toLowerCase().replace("float", "number");
    const type = ["number", "integer", "boolean", "array", "object"].includes(written) ? written : "string";
    const choices = parameter.enum ?? parameter.allowed_values;
    const isChoice = type === "string" && Array.isArray(choices) && choices.length > 0;
    return [name, { type, description: parameter.description ?? "", ...(isChoice && { enum: choices }) }];
  });
  const required = Object.keys(parameters).filter((name) => parameters[name]?.required);
  return { type: "object", properties: Object.fromEntries(properties), required };
}

const variable = /\$(var\d+)([^$]*)\$/g;

function nestfulAnswer({ input, output }: NestfulRecord, idOf: (name: string) => string): Answer {
  const calls = output.filter(({ name }) => name !== "var_result");
  const indexOf = (label: string | undefined): number => calls.findIndex((call) => call.label === label);
  const edges = calls.flatMap(({ name, arguments: args }) =>
    [...JSON.stringify(args).matchAll(variable)].flatMap(([, label]): [string, string][] => {
      const source = calls[indexOf(label)];
      return source ? [[idOf(source.name), idOf(name)]] : [];
    }),
  );
  const reference = (_: string, label: string, path: string): string =>
    `\${{ steps.${stepId(indexOf(label))}.output${path.includes(" ") ? `['${path.slice(1)}']` : path} }}`;
  const steps = calls.map(({ name, arguments: args }, index) => [
    stepId(index),
    {
      call: idOf(name),
      with: mapLeaves(args, (leaf) => (typeof leaf === "string" ? leaf.replace(variable, reference) : leaf)),
    },
  ]);
  const nodes = calls.map(({ name }) => idOf(name));
  return { request: input, gold: { nodes, edges }, plan: { steps: Object.fromEntries(steps) } };
}

function nestful(
  set: string,
  stem: string,
  idOf: (name: string) => string,
  changes: (text: string) => boolean,
): Case[] {
  const tools = readJson<NestfulTool[]>(`${stem}-spec.json`).map((tool) =>
    capability(idOf(tool.name), tool.description, {
      effect: changes(tool.description) ? "write" : "read",
      inputSchema: objectSchema({ ...tool.path_parameters, ...tool.query_parameters, ...tool.arguments }),
      outputSchema: objectSchema(tool.output_parameters ?? {}),
    }),
  );
  const answers = readLines<NestfulRecord>(`${stem}-data.jsonl`).map((record) => nestfulAnswer(record, idOf));
  return casesOf(set, tools, answers);
}

const hashOf = ({ id }: Case): string => createHash("sha256").update(id).digest("hex");

/** In the order of their ids' hashes, so that the first N are a fixed sample of all three sets. */
export function readCorpus(folder: string): Case[] {
  const cases = [
    ...tmdb(join(folder, "tmdb")),
    ...nestful(
      "rapidapi",
      join(folder, "nestful/executable"),
      (name) => `api/${name}`,
      () => false,
    ),
    ...nestful(
      "sgd",
      join(folder, "nestful/non-executable-sgd"),
      (name) => name.replace(".", "/"),
      (description) => !/^(Find|Search|Get)\b/.test(description),
    ),
  ];
  return cases.sort((a, b) => (hashOf(a) < hashOf(b) ? -1 : 1));
}
