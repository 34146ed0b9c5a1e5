// The tables of docs/reference whose facts the code holds: the config, the plan format, the commands and the HTTP API.
import { Command, type Option } from "commander";
import { declareCommands } from "../../src/cli/command-table.ts";
import { jsonSchemas } from "../../src/config/json-schemas.ts";
import { defaultRunLimits } from "../../src/limits/run.ts";
import { openApiDocument } from "../../src/server/http/openapi.ts";

interface Schema {
  type?: string | string[];
  description?: string;
  const?: unknown;
  default?: unknown;
  enum?: unknown[];
  pattern?: string;
  required?: string[];
  anyOf?: Schema[];
  allOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  definitions?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
}

interface Operation {
  summary: string;
  parameters?: { name: string; in: string; description?: string; schema: Schema }[];
  requestBody?: { content: Record<string, { schema: Schema }> };
}

/** Markdown by the name that a page asks for it with. */
type Tables = Record<string, string>;

const code = (text: unknown): string => `\`${text}\``;

/** Outside code spans, these characters would be read as Markdown. */
const prose = (text = ""): string =>
  text.replace(/`[^`]*`|[*<]/g, (found) => (found.length > 1 ? found : `\\${found}`));

const sentence = (text = ""): string => prose(text.charAt(0).toUpperCase() + text.slice(1));

const table = (head: string[], rows: string[][]): string =>
  [head, head.map(() => "---"), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n");

const choicesOf = (schema: Schema): Schema[] => schema.anyOf?.flatMap(choicesOf) ?? [schema];

const typeWords: Record<string, string> = { string: "text", object: "mapping", array: "list" };

function typeOf(schema: Schema): string {
  const words = choicesOf(schema).flatMap((choice) => {
    if (choice.const !== undefined) return [code(choice.const)];
    if (choice.enum) return choice.enum.map(code);
    if (choice.pattern?.includes("ms|s")) return ["duration"];
    return [choice.type ?? (choice.allOf ? "object" : "any")].flat().map((type) => typeWords[type] ?? type);
  });
  return [...new Set(words)].filter((word) => word !== "null").join(", ");
}

/** The schema that names the keys of this mapping, or of each member of this list or mapping. */
function recordIn(schema: Schema): Schema | undefined {
  for (const choice of choicesOf(schema)) {
    if (choice.properties) return choice;
    const member = choice.items ?? choice.additionalProperties;
    if (typeof member === "object") return recordIn(member);
  }
  return undefined;
}

/** A row for each key, and `depth` levels of the keys within, as `tls.ca`. */
function keyRows(schema: Schema, depth = Number.POSITIVE_INFINITY, prefix = ""): string[][] {
  const { properties = {}, required = [] } = recordIn(schema) ?? {};
  return Object.entries(properties).flatMap(([key, value]) => [
    [code(prefix + key), typeOf(value), prose(value.description) + (required.includes(key) ? " Required." : "")],
    ...(depth > 0 ? keyRows(value, depth - 1, `${prefix}${key}.`) : []),
  ]);
}

const keyHead = ["Key", "Type", "Means"];

/** One table for the top level, and one for each of its keys that has keys of its own. */
function formatTables(format: string, schema: Schema): Tables {
  const sections = Object.entries(schema.properties ?? {}).filter(([, section]) => recordIn(section));
  return Object.fromEntries([
    [format, table(keyHead, keyRows(schema, 0))],
    ...sections.map(([key, section]) => [`${format}.${key}`, table(keyHead, keyRows(section))]),
  ]);
}

/** A step can hold steps, so the plan's schema defines it apart and refers to it. Within it, the references stay. */
function withStepInPlace({ definitions = {}, properties = {}, ...plan }: Schema): Schema {
  const [step] = Object.values(definitions);
  return { ...plan, properties: { ...properties, steps: { ...properties.steps, additionalProperties: step } } };
}

const units = { h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

function defaultOf(limit: string): string {
  const defaults: Record<string, number | undefined> = { ...defaultRunLimits };
  const ms = defaults[`${limit}Ms`];
  if (ms === undefined) return defaults[limit]?.toLocaleString("en-US") ?? "none";
  const [unit, size] = Object.entries(units).find(([, size]) => ms % size === 0) ?? ["ms", 1];
  return `${ms / size}${unit}`;
}

function configTables(schema: Schema): Tables {
  const { mcpServers = {}, agents = {}, apis = {}, limits = {} } = schema.properties ?? {};
  const kinds = Object.entries({ mcpServers, agents, apis }).map(([key, kind]) => ({ key, rows: keyRows(kind) }));
  const isShared = (row: string[]) => kinds.every(({ rows }) => rows.some((other) => other.join() === row.join()));
  const ownRows = kinds.map(({ key, rows }) => [key, rows.filter((row) => !isShared(row))] as const);
  const limitRows = Object.entries(recordIn(limits)?.properties ?? {}).map(([key, { description }]) => [
    code(key),
    defaultOf(key),
    prose(description),
  ]);
  return {
    ...formatTables("config", schema),
    ...Object.fromEntries(ownRows.map(([key, rows]) => [`config.${key}`, table(keyHead, rows)])),
    "config entities": table(keyHead, keyRows(apis).filter(isShared)),
    "config.limits": table(["Key", "Default", "Bounds"], limitRows),
  };
}

function flagTable(options: readonly Option[]): string {
  const meaningOf = ({ description, argChoices = [] }: Option) =>
    [argChoices.map(code).join(", "), sentence(description)].filter(Boolean).join(". ");
  return table(
    ["Flag", "Means"],
    options.map((option) => [code(option.flags), meaningOf(option)]),
  );
}

function commandTables(): Tables {
  const program = new Command("hostproof");
  declareCommands(program, () => {});
  const sections = program.commands.map((command) => {
    const usage = `hostproof ${command.name()} ${command.usage().replace("[options]", "").trim()}`.trim();
    const flags = command.options.length > 0 ? `\n\n${flagTable(command.options)}` : "";
    return [`command ${command.name()}`, code(usage) + flags];
  });
  const index = program.commands.map((one) => [`[${code(one.name())}](#${one.name()})`, sentence(one.description())]);
  return {
    commands: table(["Command", "Does"], index),
    "global flags": flagTable(program.options),
    ...Object.fromEntries(sections),
  };
}

function httpTables(): Tables {
  const paths = openApiDocument("").paths as unknown as Record<string, Record<string, Operation>>;
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      route: code(`${method.toUpperCase()} ${path}`),
      operation,
    })),
  );
  const fieldRows = routes.flatMap(({ route, operation: { parameters = [], requestBody } }) => {
    const body = keyRows(requestBody?.content["application/json"]?.schema ?? {});
    const rest = parameters
      .filter((parameter) => parameter.in !== "path")
      .map(({ name, in: place, description, schema }) => {
        const preset = schema.default === undefined ? "" : ` Default: ${schema.default}.`;
        return [`${code(name)} (${place})`, typeOf(schema), (prose(description ?? schema.description) + preset).trim()];
      });
    return [...body, ...rest].map((row, index) => [index === 0 ? route : "", ...row]);
  });
  return {
    "http routes": table(
      ["Route", "Does"],
      routes.map(({ route, operation }) => [route, prose(operation.summary)]),
    ),
    "http fields": table(["Route", "Takes", "Type", "Means"], fieldRows),
  };
}

export function referenceTables(): Tables {
  const schemas: Record<string, string> = jsonSchemas();
  const schemaOf = (format: string): Schema => JSON.parse(schemas[`${format}.schema.json`] ?? "");
  return {
    ...configTables(schemaOf("config")),
    ...formatTables("plan", withStepInPlace(schemaOf("plan"))),
    ...commandTables(),
    ...httpTables(),
  };
}
