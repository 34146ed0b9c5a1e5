import { entityOf } from "../../common/capability.ts";
import { type Problem, ProblemError } from "../../common/problem.ts";
import { didYouMean } from "../../common/suggest.ts";
import { localUser } from "../../common/user.ts";
import type { Settings } from "../../config/types.ts";
import { openRegistry, withPins } from "../../host/wire.ts";
import { registryLimits } from "../../limits/registry.ts";
import { LockFile } from "../../registry/lock.ts";
import type { PinStore } from "../../registry/pin-store.ts";
import { unknownEntity } from "../../registry/problems.ts";
import { Catalogue } from "../../registry/search.ts";
import type { Listing, Registry } from "../../registry/types.ts";
import { note, print, printJson, printProblems } from "../output.ts";
import { addToConfig, type RegistryFlags, removeFromConfig, usage } from "../registry-edit.ts";
import { printCapabilities, printDiff, printListing } from "../registry-output.ts";
import { settingsFor } from "../settings.ts";

type Action = (args: string[], flags: RegistryFlags) => Promise<number>;

type Use = (registry: Registry, site: { settings: Settings; pins: PinStore }) => Promise<number>;

async function withRegistry(flags: RegistryFlags, use: Use): Promise<number> {
  const settings = await settingsFor(flags, { offline: flags.offline });
  return await withPins(settings, (pins) => {
    const opened = openRegistry(settings, pins);
    return closing(opened, () => use(opened, { settings, pins }));
  });
}

/** Whatever the registry started ends with the command, on Ctrl-C too. */
async function closing(opened: Registry, use: () => Promise<number>): Promise<number> {
  let interrupted = false;
  const interrupt = (): void => {
    interrupted = true;
    void opened.close();
  };
  process.once("SIGINT", interrupt).once("SIGTERM", interrupt);
  try {
    const code = await use();
    return interrupted ? 1 : code;
  } finally {
    await opened.close();
    process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
  }
}

/** Reaches the named entities, or all, unless offline, and lists them. */
async function survey(opened: Registry, names: string[], flags: RegistryFlags): Promise<Listing> {
  const known = opened.list(localUser).entities.map((entity) => entity.name);
  const stranger = names.find((name) => !known.includes(name));
  if (stranger !== undefined) throw new ProblemError(unknownEntity(stranger, known));
  const chosen = names.length > 0 ? names : known;
  if (!flags.offline) await opened.discover(localUser, chosen);
  const { entities, capabilities } = opened.list(localUser);
  return {
    entities: entities.filter(({ name }) => chosen.includes(name)),
    capabilities: capabilities.filter(({ id }) => chosen.includes(entityOf(id))),
  };
}

const isSound = ({ entities, capabilities }: Listing): boolean =>
  [...entities, ...capabilities].every(({ status }) => status !== "quarantined" && status !== "unreachable");

function show(listing: Listing, flags: RegistryFlags, every: boolean): void {
  if (flags.json) printJson(listing);
  else printListing(listing, every);
}

const list: Action = (names, flags) =>
  withRegistry(flags, async (opened) => {
    show(await survey(opened, names, flags), flags, true);
    return 0;
  });

const lock: Action = (names, flags) =>
  withRegistry(flags, async (opened, { settings, pins }) => {
    const listing = await survey(opened, names, flags);
    // The file is still what `verify --offline` reads, and what seeds a new database.
    const file = new LockFile(settings.lockFile);
    for (const { name } of settings.engine ? listing.entities : [])
      await file.update(name, (written) => pins.pins(name) ?? written);
    show(listing, flags, false);
    return isSound(listing) ? 0 : 1;
  });

const search: Action = async (words, flags) => {
  const query = words.join(" ").trim();
  if (query === "") throw usage("`registry search` needs a query.", "registry search QUERY");
  return withRegistry(flags, async (opened) => {
    const listing = await survey(opened, [], flags);
    const usable = listing.capabilities.filter(({ status }) => status === "valid" || status === "unchecked");
    const reports = new Map(usable.map((report) => [report.id, report]));
    const catalogue = new Catalogue(usable.flatMap(({ id }) => opened.standing(id, localUser).capability ?? []));
    const matches = catalogue.matches(query).slice(0, flags.limit ?? registryLimits.searchShown);
    const capabilities = matches.flatMap(({ id }) => reports.get(id) ?? []);
    const missed = listing.entities.filter(({ status }) => status === "unreachable" || status === "quarantined");
    for (const { name, status } of missed) note(`${name} is ${status}, and was not searched.`);
    if (flags.json) printJson({ capabilities });
    else if (capabilities.length > 0) printCapabilities(capabilities);
    else note("Nothing matches.");
    return 0;
  });
};

const trust: Action = async ([target, ...rest], flags) => {
  if (!target || rest.length > 0)
    throw usage("`registry trust` takes one entity or capability.", "registry trust ENTITY[/NAME]");
  return withRegistry(flags, async (opened) => {
    const trusted = await opened.trust(localUser, target);
    const { entities, capabilities } = opened.list(localUser);
    const entity = entityOf(target);
    const held = [
      ...entities.filter(({ name }) => name === entity),
      ...capabilities.filter(({ id }) => id === target || entityOf(id) === target),
    ].filter(({ status }) => status !== "valid");
    const problems: Problem[] = held.flatMap((report) => report.problems ?? []);
    if (flags.json) printJson({ trusted, problems });
    else {
      for (const { id, diff } of trusted) printDiff(id, diff);
      print(
        trusted.length > 0
          ? `Updated ${trusted.length} of the pins of ${entity}.`
          : `The pins of ${target} are up to date.`,
      );
      printProblems(problems);
    }
    return held.length > 0 ? 1 : 0;
  });
};

const add: Action = async (args, flags) => {
  const name = await addToConfig(args, flags);
  return withRegistry(flags, async (opened) => {
    const listing = await survey(opened, [name], flags);
    show(listing, flags, true);
    return isSound(listing) ? 0 : 1;
  });
};

const remove: Action = async ([name, ...rest], flags) => {
  if (!name || rest.length > 0) throw usage("`registry remove` takes one name.", "registry remove NAME");
  await removeFromConfig(name, flags);
  if (flags.json) printJson({ removed: name });
  else print(`Removed ${name} and its pins.`);
  return 0;
};

const actions = new Map(Object.entries({ list, search, add, remove, lock, trust }));

const owners = { limit: "search", agent: "add", openapi: "add", proto: "add", header: "add", env: "add" } as const;

export async function registry([name = "", ...args]: string[], flags: RegistryFlags): Promise<number> {
  const action = actions.get(name);
  if (!action) {
    const remedy = `Use one of ${[...actions.keys()].join(", ")}.${didYouMean(name, actions.keys())}`;
    throw new ProblemError({ code: "USAGE", cause: `\`registry\` has no action "${name}".`, remedy });
  }
  for (const [flag, owner] of Object.entries(owners)) {
    if (flags[flag as keyof typeof owners] !== undefined && name !== owner) {
      throw usage(`--${flag} does not go with \`registry ${name}\`.`, `registry ${owner} --${flag}`);
    }
  }
  if (flags.offline && (name === "lock" || name === "trust")) {
    throw usage(
      `\`registry ${name}\` has to reach the entities, so it cannot be --offline.`,
      "registry list --offline",
    );
  }
  return action(args, flags);
}
