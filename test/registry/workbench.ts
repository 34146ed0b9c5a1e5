import { existsSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished, vi } from "vitest";
import type { JsonObject } from "../../src/common/json.ts";
import { type Problem, ProblemError } from "../../src/common/problem.ts";
import { Secrets } from "../../src/common/secrets.ts";
import type { Call, Outcome, Vault } from "../../src/communication/types.ts";
import { createRegistry, type RegistryOptions } from "../../src/registry/registry.ts";
import type { Entity, Registry } from "../../src/registry/types.ts";
import { testExchange } from "../contract/tools.ts";

export const serverFile = fileURLToPath(new URL("server.mjs", import.meta.url));

export const tool = (name: string, more: JsonObject = {}): JsonObject => ({
  name,
  description: `Does ${name}.`,
  inputSchema: { type: "object" },
  ...more,
});

export const reads = { annotations: { readOnlyHint: true } };

export const vaultWith = (given: Partial<Vault> = {}): Vault => ({
  headers: () => ({}),
  env: () => ({}),
  read: () => undefined,
  write: () => {},
  ...given,
});

export interface Shelf {
  entity: Entity;
  args: string[];
  /** Changes what it offers, without telling. */
  stock(tools: JsonObject[], more?: JsonObject): void;
  /** The requests that it got: `list` or `call NAME`. */
  seen(): string[];
}

export interface Workbench {
  dir: string;
  lockFile: string;
  shelf(name: string, tools: JsonObject[]): Shelf;
  open(entities: Entity[], options?: Partial<RegistryOptions>): Registry;
}

/** A folder with real MCP servers and registries in it. All of it goes when the test ends. */
export function workbench(): Workbench {
  const dir = mkdtempSync(join(tmpdir(), "hostproof-registry-"));
  const lockFile = join(dir, "hostproof.lock");
  const opened: Registry[] = [];
  onTestFinished(async () => {
    await Promise.all(opened.map((registry) => registry.close()));
    rmSync(dir, { recursive: true, force: true });
  });
  return {
    dir,
    lockFile,
    shelf(name, tools) {
      const [file, journal] = [join(dir, `${name}.json`), join(dir, `${name}.seen`)];
      const stock: Shelf["stock"] = (offered, more) => {
        writeFileSync(`${file}.new`, JSON.stringify({ tools: offered, ...more }));
        renameSync(`${file}.new`, file);
      };
      stock(tools);
      const args = [serverFile, file, journal];
      const endpoint = { kind: "mcp-stdio", command: process.execPath, args, env: {}, cwd: dir } as const;
      const seen = (): string[] => (existsSync(journal) ? readFileSync(journal, "utf8").trim().split("\n") : []);
      return { entity: { name, endpoint, connectTimeoutMs: 100_000 }, args, stock, seen };
    },
    open(entities, options) {
      const defaults = { overrides: [], outputBytesMax: 100_000, secrets: new Secrets(), vault: () => vaultWith() };
      const registry = createRegistry({ ...defaults, entities, lockFile, logDir: join(dir, "logs"), ...options });
      opened.push(registry);
      return registry;
    },
  };
}

export const callOf = (name: string, args: JsonObject = {}): Call => ({ name, args, effect: "write", actionId: "a1" });

export function invoke(registry: Registry, id: string, args?: JsonObject, user = "ann"): Promise<Outcome> {
  const [entity = "", name = ""] = id.split("/");
  return registry.connection(user, entity).invoke(callOf(name, args), testExchange());
}

export const statuses = (registry: Registry, user?: string): Record<string, string> =>
  Object.fromEntries(registry.list(user).capabilities.map(({ id, status }) => [id, status]));

export function problemOf(registry: Registry, id: string, user?: string): Problem | undefined {
  const standing = registry.standing(id, user);
  return standing.status === "valid" ? undefined : standing.problem;
}

export async function refusalOf(act: () => unknown): Promise<Problem | undefined> {
  try {
    await act();
  } catch (error) {
    if (error instanceof ProblemError) return error.problems[0];
    throw error;
  }
  return undefined;
}

/** Stops the clock that ages and pauses are read from, and returns the way to move it. Timers run as ever. */
export function stoppedClock(): (ms: number) => void {
  let now = performance.now();
  const spy = vi.spyOn(performance, "now").mockImplementation(() => now);
  onTestFinished(() => spy.mockRestore());
  return (ms) => {
    now += ms;
  };
}
