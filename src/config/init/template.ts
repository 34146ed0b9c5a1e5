import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { stringify } from "yaml";
import { statOf } from "../files.ts";
import type { FoundConfig, FoundModel } from "./find.ts";
import { filePlaybooksFolder } from "./playbooks.ts";

export interface Choices {
  model?: string;
  /** Written as comments, unless chosen. */
  models: FoundModel[];
  configs: FoundConfig[];
  /** The paths of the chosen `configs`. */
  imports: string[];
  /** The server for which the file playbooks are copied. */
  fileServer?: string;
}

const schemaPath = "schemas/config.schema.json";

/** The project's own copy if there is one, as that path also holds on a colleague's machine. */
function schemaAddress(root: string): string {
  const local = `./node_modules/hostproof/${schemaPath}`;
  if (statOf(join(root, local))) return local;
  const installed = dirname(createRequire(import.meta.url).resolve("hostproof/package.json"));
  return pathToFileURL(join(installed, schemaPath)).href;
}

/** One line of YAML that reads back as this very text, variables not expanded. */
const scalar = (text: string): string =>
  /[\r\n]/.test(text)
    ? JSON.stringify(text)
    : stringify(
        text.replaceAll("${", () => "$${"),
        { lineWidth: 0 },
      ).trimEnd();

function modelLines({ model, models }: Choices): string[] {
  const offers = models
    .filter((offer) => offer.model !== model)
    .map((offer) => `# model: ${scalar(offer.model)}  # ${offer.source}`);
  if (model) return [`model: ${scalar(model)}`, ...offers];
  return offers.length > 0 ? offers : ["# model: ollama:qwen3"];
}

function importLines({ configs, imports }: Choices): string[] {
  if (configs.length === 0) return ["# import: [.mcp.json]"];
  const line = ({ path, client }: FoundConfig): string =>
    `  ${imports.includes(path) ? "" : "# "}- ${scalar(path)}${client ? `  # ${client}` : ""}`;
  return ["import:", ...configs.map(line)];
}

/** A first config. It names other clients' files and copies nothing out of them, so it holds no secret. */
export function firstConfig(root: string, choices: Choices): string {
  return `# yaml-language-server: $schema=${schemaAddress(root)}
version: 1

# The model that plans requests: openai:NAME, anthropic:NAME, google:NAME, ollama:NAME, or NAME@URL.
# Its key is read from the environment. Without a model, plans and playbooks still run.
${modelLines(choices).join("\n")}

# Other clients' MCP configs, read as they are.
${importLines(choices).join("\n")}

# MCP servers. "\${NAME}" takes a value from the environment.
mcpServers:
  # files: { command: npx, args: [-y, "@modelcontextprotocol/server-filesystem", .] }
  # docs: { url: "https://docs.example/mcp", headers: { Authorization: "Bearer \${DOCS_TOKEN}" } }

# A2A agents.
agents:
  # market: { url: "http://127.0.0.1:4101" }

# Folders of written plans that a request can select.
${choices.fileServer ? `playbooks: [playbooks, ${filePlaybooksFolder}]` : "# playbooks: [playbooks]"}

# Rules that every call must pass, whoever made the plan.
policy:
  # - { call: files/write_file, approve: true }
  # - { call: files/move_file, deny: true }
`;
}
