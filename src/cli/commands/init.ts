import { dirname } from "node:path";
import { ProblemError } from "../../common/problem.ts";
import { Secrets } from "../../common/secrets.ts";
import { makeFolder, readBytes, shownPath, statOf, writeWhole } from "../../config/files.ts";
import { type FoundConfig, findConfigs, findModels } from "../../config/init/find.ts";
import { copyFilePlaybooks, filePlaybooksFolder } from "../../config/init/playbooks.ts";
import { type Choices, firstConfig } from "../../config/init/template.ts";
import { readModel } from "../../config/model.ts";
import { noteUrl } from "../../config/secrecy.ts";
import { configPath } from "../../config/source.ts";
import { usageError } from "../flags.ts";
import type { GatewayFlags } from "../init-gateway.ts";
import { cleanLine, note, paint, print, printJson } from "../output.ts";

type InitFlags = GatewayFlags & { force?: boolean };

const alreadyThere = (file: string): ProblemError =>
  new ProblemError({
    code: "CONFIG_EXISTS",
    cause: `${shownPath(file)} exists already, and was left as it is.`,
    remedy: 'Add to it with "hostproof registry add", or start again with --force, which keeps a copy.',
  });

function checkModelFlag(written: string): string {
  const model = readModel(written, "--model");
  const secrets = new Secrets();
  if (typeof model === "object" && model.url) noteUrl(secrets, model.url);
  if (secrets.redactText(written) === written) return written.trim();
  throw usageError(
    "The URL in --model holds a secret, which does not belong in a config.",
    "Put the key in HOSTPROOF_MODEL_KEY.",
  );
}

function serversOf({ servers }: FoundConfig): string {
  const more = servers.length > 5 ? ` and ${servers.length - 5} more` : "";
  return cleanLine(servers.slice(0, 5).join(", ")) + more;
}

const fileServerOf = ({ configs, imports }: Pick<Choices, "configs" | "imports">): string | undefined =>
  configs.find(({ path, fileServer }) => fileServer && imports.includes(path))?.fileServer;

/** Undefined if the user backs out. */
async function ask(defaults: Choices, asksModel: boolean): Promise<Choices | undefined> {
  const { confirm, isCancel, multiselect, select } = await import("@clack/prompts");
  const choices = { ...defaults };
  if (choices.configs.length > 0) {
    const imports = await multiselect({
      message: "Which MCP configs should hostproof use? (Space toggles, Enter confirms)",
      options: choices.configs.map((config) => ({
        value: config.path,
        label: `${config.client ?? config.path}: ${serversOf(config)}`,
      })),
      initialValues: choices.imports,
      required: false,
    });
    if (isCancel(imports)) return undefined;
    choices.imports = imports;
  }
  const fileServer = fileServerOf(choices);
  const wantsPlaybooks =
    fileServer &&
    (await confirm({
      message: `Add playbooks for everyday jobs on ${cleanLine(fileServer)}, such as copying a file?`,
    }));
  if (isCancel(wantsPlaybooks)) return undefined;
  choices.fileServer = wantsPlaybooks ? fileServer : undefined;
  if (asksModel && choices.models.length > 0) {
    const offers = choices.models.map(({ model, source }) => ({ value: model, label: model, hint: source }));
    const model = await select({
      message: "Which model should plan your requests?",
      options: [...offers, { value: "", label: "None for now", hint: "plans and playbooks still run" }],
    });
    if (isCancel(model)) return undefined;
    choices.model = model || undefined;
  }
  return choices;
}

/** Copies the config to a name that is free, and returns that name. */
function backUp(file: string): string {
  const bytes = readBytes(file, "config");
  const mode = (statOf(file)?.mode ?? 0o600) & 0o777;
  for (let number = 1; ; number++) {
    const copy = `${file}.bak${number === 1 ? "" : number}`;
    if (writeWhole(copy, bytes, { keep: true, mode })) return copy;
  }
}

function nextCommands({ imports, model }: Choices, flags: InitFlags): string[] {
  const path = flags.config ?? "";
  const config = path && ` --config ${/^[\w./:-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`}`;
  return [
    ...(imports.length > 0
      ? []
      : [`hostproof registry add files${config} -- npx -y @modelcontextprotocol/server-filesystem .`]),
    `hostproof registry list${config}`,
    model ? `hostproof run "YOUR REQUEST" --dry-run${config}` : "hostproof demo",
  ];
}

function describe(file: string, choices: Choices, backup: string | undefined, next: string[]): void {
  print(`Wrote ${paint("bold", shownPath(file))}.${backup ? ` The old one is in ${shownPath(backup)}.` : ""}`);
  for (const config of choices.configs) {
    const status = choices.imports.includes(config.path) ? "Imports" : "Offered, as a comment:";
    print(`  ${status} ${config.path} (${serversOf(config)})`);
  }
  if (choices.fileServer) print(`  Playbooks for ${cleanLine(choices.fileServer)}: ${filePlaybooksFolder}`);
  print(choices.model ? `  Model: ${choices.model}` : "  No model is set, so only plans and playbooks run.");
  for (const { model, source } of choices.model ? [] : choices.models)
    print(`  Offered, as a comment: ${model} (${source})`);
  print(`\nNext:\n${next.map((command) => `  ${paint("cyan", command)}`).join("\n")}`);
}

export async function init(_args: string[], flags: InitFlags): Promise<number> {
  if (flags.gateway) return (await import("../init-gateway.ts")).initGateway(flags, backUp);
  if (flags.write) throw usageError("--write replaces a client's config, and none was named.", "Add --gateway FILE.");
  const file = configPath(flags.config);
  const root = dirname(file);
  if (statOf(file) && !flags.force) throw alreadyThere(file);
  const given = flags.model === undefined ? undefined : checkModelFlag(flags.model);

  const { configs, problems } = findConfigs(root);
  const models = given ? [] : await findModels();
  const imports = configs.filter(({ client }) => !client).map(({ path }) => path);
  // A hosted model costs money, so it is set only when someone says so.
  const defaults = {
    configs,
    imports,
    models,
    fileServer: fileServerOf({ configs, imports }),
    model: given ?? (flags.yes ? models[0]?.model : undefined),
  };
  const canAsk = process.stdin.isTTY && process.stdout.isTTY && !flags.yes && !flags.json;
  const choices = canAsk ? await ask(defaults, !given) : defaults;
  if (!choices) {
    note("Nothing was written.");
    return 1;
  }

  makeFolder(root);
  const backup = flags.force && statOf(file) ? backUp(file) : undefined;
  if (!writeWhole(file, firstConfig(root, choices), { keep: !backup })) throw alreadyThere(file);
  if (choices.fileServer) copyFilePlaybooks(root, choices.fileServer);

  const next = nextCommands(choices, flags);
  if (flags.json) {
    const found = configs.map((config) => ({ ...config, imported: choices.imports.includes(config.path) }));
    printJson({
      config: file,
      backup,
      model: choices.model ?? null,
      models,
      configs: found,
      playbooks: choices.fileServer && filePlaybooksFolder,
      problems,
      next,
    });
    return 0;
  }
  for (const { file: where, line, cause, remedy } of problems) {
    note(`${paint("yellow", "warning")} ${cleanLine(`${where ?? ""}${line ? `:${line}` : ""}: ${cause} ${remedy}`)}`);
  }
  describe(file, choices, backup, next);
  return 0;
}
