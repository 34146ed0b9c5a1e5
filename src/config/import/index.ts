import { isDeepStrictEqual } from "node:util";
import { didYouMean } from "../../common/suggest.ts";
import { configLimits } from "../../limits/config.ts";
import type { Entity } from "../../registry/types.ts";
import { isSwitch } from "../entities.ts";
import { resolvePath, shownPath } from "../files.ts";
import { usableName } from "../names.ts";
import type { Reading } from "../reading.ts";
import type { Config } from "../schema.ts";
import type { Settings } from "../types.ts";
import { readImportFile } from "./file.ts";
import type { ImportedServer } from "./server.ts";

type Server = ImportedServer & { file: string };

function freeName(wanted: string, taken: Set<string>): string {
  let name = wanted;
  for (let number = 2; taken.has(name); number++)
    name = `${wanted.slice(0, configLimits.entityNameChars - 8)}-${number}`;
  taken.add(name);
  return name;
}

/** A second server of one name is turned off: under another name it would escape the rules written for the first. */
function shadowed({ entity, file }: Server, first: Server): Entity {
  const problem = {
    code: "IMPORT_NAME_CLASH",
    cause: `"${entity.name}" is also a server in ${shownPath(first.file)}, which comes first, so this one is off.`,
    remedy: "To use both, rename one of them.",
    file: shownPath(file),
  };
  return { ...entity, disabled: true, problems: [problem] };
}

function nameServers(servers: Server[], own: Set<string>): ImportedServer[] {
  const firsts = new Map<string, Server>();
  // A name that is usable as it stands is never lost to one that had to be changed.
  const taken = new Set([...own, ...servers.map(({ entity }) => entity.name)]);
  return servers.flatMap((server) => {
    const { name, endpoint } = server.entity;
    const usable = usableName(name);
    if (own.has(usable)) return [];
    const first = firsts.get(name);
    if (first) {
      if (isDeepStrictEqual(first.entity.endpoint, endpoint)) return [];
      return [{ entity: { ...shadowed(server, first), name: freeName(usable, taken) } }];
    }
    firsts.set(name, server);
    return [{ ...server, entity: { ...server.entity, name: usable === name ? name : freeName(usable, taken) } }];
  });
}

function applySwitches(config: Config, entities: Entity[], reading: Reading): void {
  for (const [name, written] of Object.entries(config.mcpServers ?? {})) {
    if (!isSwitch(written)) continue;
    const entity = entities.find((imported) => imported.name === name);
    if (entity) entity.disabled = written.disabled;
    else {
      const hint = didYouMean(
        name,
        entities.map((imported) => imported.name),
      );
      const cause = `"${name}" has neither a command nor a url, and no imported server has that name.`;
      reading.report(["mcpServers", name], "CONFIG_ENTITY", cause, `Give it one of them, or remove it.${hint}`);
    }
  }
}

/** The entities of the config's `import`. One of the config's `own` replaces an imported one of the same name. */
export function readImports(
  config: Config,
  reading: Reading,
  own: Set<string>,
): Pick<Settings, "entities" | "overrides"> {
  const files = (config.import ?? []).map((path) => resolvePath(reading.root, path));
  const servers = files.flatMap((file, index) => {
    if (files.indexOf(file) < index) return [];
    const read = reading.attempt(["import", index], () => readImportFile(file, reading.root, reading.secrets));
    return (read ?? []).map((server) => ({ ...server, file }));
  });
  const named = nameServers(servers, own);
  const entities = named.map(({ entity }) => entity);
  applySwitches(config, entities, reading);
  return {
    entities,
    overrides: named.flatMap(({ entity, timeoutMs }) => (timeoutMs ? [[`${entity.name}/*`, { timeoutMs }]] : [])),
  };
}
