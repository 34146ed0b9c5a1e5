// `init --gateway`.
import { realpathSync } from "node:fs";
import { dirname, relative, sep } from "node:path";
import { decodeText } from "../common/document.ts";
import type { Json } from "../common/json.ts";
import { ProblemError } from "../common/problem.ts";
import { Secrets } from "../common/secrets.ts";
import { makeFolder, readBytes, resolvePath, shownPath, statOf, writeWhole } from "../config/files.ts";
import { copyBeforeGateway } from "../config/import/clients.ts";
import { readImportFile } from "../config/import/file.ts";
import { parseImport } from "../config/import/syntax.ts";
import { findConfigs } from "../config/init/find.ts";
import { frontedConfig, gatewayTemplate, patternsOf, withGateway } from "../config/init/gateway.ts";
import { usableName } from "../config/names.ts";
import { configPath, readSource } from "../config/source.ts";
import type { Entity } from "../registry/types.ts";
import { type Flags, usageError } from "./flags.ts";
import { cleanLine, note, paint, print, printJson } from "./output.ts";

export type GatewayFlags = Flags & { gateway?: string | true; write?: boolean };

/** Only a file of the project is taken unnamed. */
function clientFile({ gateway }: GatewayFlags, root: string): string {
  if (typeof gateway === "string") return resolvePath(process.cwd(), gateway);
  const { configs } = findConfigs(root);
  const [only, ...more] = configs.filter(({ client }) => !client);
  if (only && more.length === 0) return resolvePath(root, only.path);
  const found = configs.length > 0 ? ` These were found: ${configs.map(({ path }) => path).join(", ")}.` : "";
  throw usageError(
    "It is not clear which client's MCP config is meant.",
    `Name it, as in --gateway .mcp.json.${found}`,
  );
}

const isHostproof = ({ name, endpoint }: Entity): boolean =>
  name === "hostproof" ||
  (endpoint.kind === "mcp-stdio" &&
    endpoint.args.includes("mcp") &&
    [endpoint.command, ...endpoint.args].some((word) => /(^|[/\\])hostproof(\.cjs|\.cmd|@.*)?$/.test(word)));

/** Everything is worked out before anything is written, and the client's file is written last. */
export function initGateway(flags: GatewayFlags, backUp: (file: string) => string): number {
  const config = configPath(flags.config);
  const root = dirname(config);
  const file = clientFile(flags, root);
  const refuse = (cause: string, remedy: string): ProblemError =>
    new ProblemError({ code: "IMPORT_FILE", file: shownPath(file), cause, remedy });
  const all = readImportFile(file, root, new Secrets());
  // Claude Code's file has this project's servers beside those of every project, which the other projects still need.
  const own = all.filter(({ path }) => path[0] === "projects");
  const servers = own.length > 0 ? own : all;
  if (servers.length === 0)
    throw refuse("This config has no MCP server.", "Name the file that lists your client's servers.");
  if (servers.some(({ entity }) => isHostproof(entity)))
    throw refuse(
      "This config already starts hostproof.",
      'Add further servers with "hostproof registry add", and list them under gateway.',
    );
  const [bytes, copy] = [readBytes(file, "imported file"), copyBeforeGateway(file)];
  if (statOf(copy) && !readBytes(copy, "copy").equals(bytes))
    throw refuse(
      `${shownPath(copy)} is a copy of it that differs.`,
      "If an earlier init left it and no gateway is running from it, delete it. Otherwise move it away.",
    );

  const data = flags.data === undefined ? [] : ["--data", resolvePath(process.cwd(), flags.data)];
  // A desktop client has neither the shell's PATH nor its folder.
  const command = [process.execPath, realpathSync(process.argv[1] as string), "mcp", "--config", config, ...data];
  const { part, whole } = frontedConfig(
    file,
    bytes,
    servers.map(({ path }) => path),
    command,
  );
  const { value } = parseImport(bytes, file);
  const patterns = servers.flatMap(({ entity, path }) => patternsOf(value as Json, path, usableName(entity.name)));
  const isThere = statOf(config) !== undefined;
  if (isThere) readSource(config); // It refuses one that cannot be read, with the place.
  const before = isThere ? decodeText(readBytes(config, "config"), config) : gatewayTemplate;
  const near = relative(root, copy).replaceAll(sep, "/");
  const after = withGateway(before, { root, file, copy: near.startsWith("..") ? copy : near, patterns });

  makeFolder(root);
  writeWhole(copy, bytes, { keep: true, mode: 0o600 });
  const backup = isThere && after !== before ? backUp(config) : undefined;
  if (after !== before) writeWhole(config, after);
  if (flags.write) writeWhole(file, whole);

  const problems = servers.flatMap(({ entity }) => (entity.disabled ? [] : (entity.problems ?? [])));
  const left = all.filter((server) => !servers.includes(server)).map(({ entity }) => entity.name);
  if (left.length > 0) {
    const cause = `The servers of all your projects (${left.join(", ")}) stay as they are, so the agent reaches them unguarded.`;
    const remedy =
      "To guard one, add it under mcpServers and gateway in hostproof's config, and take it out of the client's.";
    problems.push({ code: "GATEWAY_BYPASSED", cause, remedy });
  }
  if (flags.json) printJson({ config, backup, file, copy, written: flags.write === true, client: part, problems });
  else print(part);
  for (const { cause, remedy } of problems) note(`${paint("yellow", "warning")} ${cleanLine(`${cause} ${remedy}`)}`);
  note(
    `${shownPath(config)} offers the tools of ${cleanLine(patterns.join(", "))}.${backup ? ` The old one is in ${shownPath(backup)}.` : ""}`,
  );
  note(`It reads those servers from ${shownPath(copy)}, a copy. If that holds keys, keep it out of version control.`);
  note(
    flags.write
      ? `${shownPath(file)} now starts hostproof in their place. Restart your client. To go back, put the copy over it.`
      : `${shownPath(file)} is unchanged. Put the above in place of its servers, or run this again with --write.`,
  );
  return 0;
}
