// Stands in for the Registry, whose own timers and lock file are real. Like it, it sends only to what is valid.
import type { Connection, Outcome } from "../../src/communication/types.ts";
import type { Registry, Standing } from "../../src/registry/types.ts";
import type { Fate } from "./fate.ts";
import type { Tool } from "./script.ts";
import type { Caller, World } from "./world.ts";

export interface Catalogue {
  tools: Map<string, Tool>;
  /** Tools that changed and have not been trusted again. */
  changed: Set<string>;
}

const problem = (code: string) => ({ code, cause: code, remedy: "None." });
const never = new Promise<never>(() => {});

/** One process's view, which learns of a change when it next discovers or writes. */
export function registryOf(caller: Caller, { tools, changed }: Catalogue, world: World, fate: Fate): Registry {
  const quarantined = new Set<string>();
  const down = new Set<string>();
  const freshUntil = new Map<string, number>();
  const listeners = new Set<(ids: string[]) => void>();

  function describe(entity: string): void {
    const ids = [...tools.values()].filter((tool) => tool.entity === entity).map(({ id }) => id);
    if (fate.strikes("changedTool", 0.4)) {
      const id = fate.random.pick(ids);
      changed.add(id);
      fate.time.after(fate.random.between(10, 2500), () => changed.delete(id));
    }
    if (fate.strikes("down", 0.3)) down.add(entity);
    else down.delete(entity);
    freshUntil.set(entity, fate.time.now + (down.has(entity) ? 10 : 300));
    const news = ids.filter((id) => quarantined.has(id) !== changed.has(id));
    for (const id of news) if (!quarantined.delete(id)) quarantined.add(id);
    if (news.length > 0) for (const listener of listeners) listener(news);
  }

  function standing(id: string): Standing {
    const capability = tools.get(id);
    if (!capability) return { status: "unknown", problem: problem("UNKNOWN_CAPABILITY") };
    if (quarantined.has(id)) return { status: "quarantined", capability, problem: problem("QUARANTINED") };
    if (down.has(capability.entity)) return { status: "unreachable", capability, problem: problem("UNREACHABLE") };
    return { status: "valid", capability };
  }

  const isFresh = (entity: string): boolean => fate.time.now < (freshUntil.get(entity) ?? 0);

  function connection(_user: string, entity: string): Connection {
    function guarded(name: string, kind: "nothing-ran" | "unknown", send: (tool: Tool) => Promise<Outcome>) {
      if (!caller.alive) return never;
      const tool = tools.get(`${entity}/${name}`) as Tool;
      if (!isFresh(entity) || (kind === "nothing-ran" && tool.effect !== "read")) describe(entity);
      const now = standing(tool.id);
      return now.status === "valid" ? send(tool) : Promise.resolve({ kind, problem: now.problem });
    }
    const resumed = (act: "answer" | "abandon", name: string, resume, line): Promise<Outcome> =>
      guarded(name, "unknown", async () =>
        // A call that was held open died with its process.
        resume.holder && resume.holder !== caller.name
          ? { kind: "unknown", problem: problem("CONNECTION_LOST") }
          : world.follow(caller, resume.id, line, act),
      );
    return {
      invoke: (call, line) => guarded(call.name, "nothing-ran", (tool) => world.invoke(caller, tool, call, line)),
      reattach: ({ name }, handle, line) =>
        guarded(name, "unknown", () => world.follow(caller, handle, line, "reattach")),
      answer: ({ name }, resume, _value, line) => resumed("answer", name, resume, line),
      abandon: ({ name }, resume, line) => resumed("abandon", name, resume, line),
    } as Connection;
  }

  const used: Partial<Registry> = {
    standing,
    isFresh,
    connection,
    discover(_user, entities = []) {
      const stale = entities.filter((entity) => !isFresh(entity));
      if (stale.length === 0) return Promise.resolve();
      return new Promise((resolve) => {
        fate.time.after(fate.delayMs(), () =>
          caller.deliver(() => {
            for (const entity of stale) describe(entity);
            resolve();
          }),
        );
      });
    },
    list: () => ({ entities: [], capabilities: [] }),
    onChange(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
  return used as Registry;
}
