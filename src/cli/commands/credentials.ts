import { ProblemError } from "../../common/problem.ts";
import { didYouMean } from "../../common/suggest.ts";
import { localUser } from "../../common/user.ts";
import type { Endpoint } from "../../communication/types.ts";
import { isHeaderName, isHeaderValue } from "../../config/endpoints.ts";
import type { Settings } from "../../config/types.ts";
import { keyFile } from "../../credentials/key.ts";
import type { Owner, Slot } from "../../credentials/store.ts";
import { openVault } from "../../credentials/vault.ts";
import { withCredentials } from "../../host/wire.ts";
import type { Entity } from "../../registry/types.ts";
import { type Flags, usageError } from "../flags.ts";
import { cleanLine, note, paint, print, printJson, printProblems, table } from "../output.ts";
import { readSecret } from "../secret-input.ts";
import { settingsFor } from "../settings.ts";

type CredentialFlags = Flags & { header?: string; env?: string };
type Action = (name: string | undefined, flags: CredentialFlags) => Promise<number>;

function ownerOf(action: string, entity: string | undefined, flags: CredentialFlags): Owner {
  if (entity) return { user: flags.user ?? localUser, entity };
  throw usageError(`"credentials ${action}" needs an entity.`, `Write it like: hostproof credentials ${action} bank`);
}

/** A secret stored under a mistyped name would never be used, and nothing would say why. */
function entityFor({ entities, users }: Settings, { user, entity }: Owner): Entity {
  const people = [localUser, ...Object.keys(users)];
  if (!people.includes(user))
    throw usageError(`The config has no user "${user}".`, `Add them under users.${didYouMean(user, people)}`);
  const found = entities.find(({ name }) => name === entity);
  if (found) return found;
  const hint = didYouMean(
    entity,
    entities.map(({ name }) => name),
  );
  throw usageError(
    `The config has no entity "${entity}".`,
    `"hostproof registry list --offline" names them all.${hint}`,
  );
}

function namedSlot(owner: Owner, { header, env }: CredentialFlags): Slot | undefined {
  if (header !== undefined && env !== undefined)
    throw usageError("A secret goes in a header or a variable, not both.", "Give --header or --env.");
  // Neither message quotes the flag, where someone may have put the secret.
  const remedy = "Give the name alone. The secret comes from the prompt or a pipe.";
  if (header !== undefined && !isHeaderName(header)) throw usageError("--header is not a header's name.", remedy);
  if (env !== undefined && !/^[A-Za-z_]\w*$/.test(env)) throw usageError("--env is not a variable's name.", remedy);
  if (env !== undefined) return { ...owner, kind: "env", name: env };
  return header === undefined ? undefined : { ...owner, kind: "header", name: header };
}

function slotFor(owner: Owner, endpoint: Endpoint, flags: CredentialFlags): Slot {
  const slot = namedSlot(owner, flags) ?? { ...owner, kind: "header", name: "Authorization" };
  if (endpoint.kind === "mcp-stdio" && slot.kind !== "env") {
    throw usageError(
      `"${owner.entity}" is a local server, which takes no headers.`,
      "Name the variable that it reads: --env NAME",
    );
  }
  if (endpoint.kind !== "mcp-stdio" && slot.kind === "env") {
    throw usageError(
      `"${owner.entity}" is remote, so a variable would not reach it.`,
      "Leave out --env, or give --header NAME.",
    );
  }
  return slot;
}

function headerValue(name: string, secret: string): string {
  if (!isHeaderValue(secret)) {
    throw usageError(
      "The secret holds a line break or another character that no header can carry.",
      "Give the token alone, on one line.",
    );
  }
  return name.toLowerCase() === "authorization" && !secret.includes(" ") ? `Bearer ${secret}` : secret;
}

function report(flags: CredentialFlags, document: object, line: string): number {
  if (flags.json) printJson(document);
  else print(cleanLine(line));
  return 0;
}

function noteKey({ engine }: Settings): void {
  if (engine && !process.env.HOSTPROOF_KEY?.trim())
    note(`It is encrypted with the key in ${keyFile()}. Give workers on other machines that key as HOSTPROOF_KEY.`);
}

const set: Action = async (name, flags) => {
  const owner = ownerOf("set", name, flags);
  const settings = await settingsFor(flags, { offline: true });
  const slot = slotFor(owner, entityFor(settings, owner).endpoint, flags);
  const secret = await readSecret(`${slot.name} for ${owner.entity}`);
  if (secret === undefined) {
    note("Nothing was stored.");
    return 1;
  }
  const value = slot.kind === "header" ? headerValue(slot.name, secret) : secret;
  await withCredentials(settings, (store) => store.write(slot, value));
  noteKey(settings);
  return report(flags, { stored: slot }, `Stored ${slot.name} for ${owner.entity}, for the user ${owner.user}.`);
};

const list: Action = async (name, flags) => {
  const settings = await settingsFor(flags, { offline: true });
  const fits = (wanted: string | undefined, actual: string | undefined): boolean =>
    !wanted || !actual || wanted === actual;
  const stored = (await withCredentials(settings, async (store) => store.list())).filter(
    ({ user, entity }) => fits(flags.user, user) && fits(name, entity),
  );
  const problems = stored.flatMap(({ problem }) => problem ?? []);
  const credentials = stored
    .filter(({ entity }) => entity !== undefined)
    .map(({ entity, user, kind, name, saved, problem }) => ({ entity, user, kind, name, saved, readable: !problem }))
    .sort((a, b) => `${a.entity} ${a.user} ${a.name}`.localeCompare(`${b.entity} ${b.user} ${b.name}`));
  if (flags.json) printJson({ credentials, problems });
  else if (stored.length === 0) print('No credentials are stored. Add one with "hostproof credentials set ENTITY".');
  else {
    const head = ["ENTITY", "USER", "KIND", "NAME", "SAVED"].map((title) => paint("dim", title));
    const rows = credentials.map(({ readable, ...fields }) => [
      ...Object.values(fields).map((field) => cleanLine(field ?? "")),
      readable ? "" : paint("red", "unreadable"),
    ]);
    print(table([head, ...rows]));
    printProblems(problems);
  }
  return problems.length > 0 ? 1 : 0;
};

/** Takes any name, as the entity or user may have left the config since. */
const remove: Action = async (name, flags) => {
  const owner = ownerOf("remove", name, flags);
  const settings = await settingsFor(flags, { offline: true });
  const removed = await withCredentials(settings, (store) => store.remove(namedSlot(owner, flags) ?? owner));
  if (removed === 0) {
    throw new ProblemError({
      code: "CREDENTIALS_NOT_FOUND",
      cause: `The user ${owner.user} has no such credential for "${owner.entity}".`,
      remedy: '"hostproof credentials list" shows what is stored.',
    });
  }
  const count = removed === 1 ? "1 credential" : `${removed} credentials`;
  return report(flags, { ...owner, removed }, `Removed ${count} for ${owner.entity}, for the user ${owner.user}.`);
};

const login: Action = async (name, flags) => {
  const owner = ownerOf("login", name, flags);
  const settings = await settingsFor(flags);
  const { endpoint, problems } = entityFor(settings, owner);
  if (problems?.length) throw new ProblemError(problems);
  if (endpoint.kind !== "mcp-http") {
    throw usageError(
      `"${owner.entity}" is no remote MCP server, and only those have a sign-in.`,
      `Store its secret with: hostproof credentials set ${owner.entity}`,
    );
  }
  const { signIn } = await import("../../communication/mcp/sign-in.ts");
  const context = {
    entity: owner.entity,
    outputBytesMax: settings.limits.outputBytes,
    onStale: () => {},
    log: () => {},
  };
  const onUrl = (url: string): void => note(`Open this address in a browser to sign in:\n${cleanLine(url)}`);
  const problem = await withCredentials(settings, async (store) => {
    const vault = openVault(store, owner, settings.secrets);
    return settings.secrets.redact(await signIn(endpoint, { ...context, vault }, { onUrl }));
  });
  if (problem) {
    printProblems([problem]);
    if (flags.json) printJson({ problems: [problem] });
    return 1;
  }
  noteKey(settings);
  return report(flags, { signedIn: owner }, `Signed in to ${owner.entity}, for the user ${owner.user}.`);
};

const actions = new Map(Object.entries({ set, list, remove, login }));

export async function credentials([action = "", entity]: string[], flags: CredentialFlags): Promise<number> {
  const run = actions.get(action);
  if (run) return run(entity, flags);
  throw usageError(
    `"credentials ${action}" is not a command.`,
    `Use set, list, remove or login.${didYouMean(action, actions.keys())}`,
  );
}
