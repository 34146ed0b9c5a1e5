import { join } from "node:path";
import { withEnginePackages } from "../common/optional.ts";
import type { Vault } from "../communication/types.ts";
import type { Settings } from "../config/types.ts";
import { CredentialStore } from "../credentials/store.ts";
import { openVault } from "../credentials/vault.ts";
import type { EngineSettings } from "../orchestrator/runner.ts";
import { LockFile } from "../registry/lock.ts";
import type { PinStore } from "../registry/pin-store.ts";
import { createRegistry } from "../registry/registry.ts";
import type { Registry } from "../registry/types.ts";
import type { Postgres } from "../store/postgres/database.ts";

export function vaultFor({ dataDir, secrets }: Settings, user: string, entity: string): Vault {
  return openVault(new CredentialStore(dataDir), { user, entity }, secrets);
}

/** Opens the engine's database, which the caller closes, and its pins, seeded from the lock. */
export async function openSharedPins(
  { lockFile }: Settings,
  engine: EngineSettings,
): Promise<{ database: Postgres; pins: PinStore }> {
  const seed = new LockFile(lockFile).read();
  const [{ openPostgres }, { openPins }] = await withEnginePackages(() =>
    Promise.all([import("../store/postgres/database.ts"), import("../registry/postgres-pins.ts")]),
  );
  const database = await openPostgres(engine.postgres);
  try {
    return { database, pins: await openPins(database, seed) };
  } catch (error) {
    await database.close();
    throw error;
  }
}

/** For a command that needs the pins and no run. They are PostgreSQL's if the config has an engine. */
export async function withPins<T>(settings: Settings, use: (pins: PinStore) => Promise<T>): Promise<T> {
  if (!settings.engine) return await use(new LockFile(settings.lockFile));
  const { database, pins } = await openSharedPins(settings, settings.engine);
  return await use(pins).finally(() => database.close());
}

/** Starts nothing: the registry reaches an entity when it is first needed. */
export function openRegistry(settings: Settings, pins?: PinStore): Registry {
  const { entities, overrides, lockFile, secrets } = settings;
  return createRegistry({
    entities,
    overrides,
    lockFile,
    pins,
    logDir: join(settings.dataDir, "logs"),
    outputBytesMax: settings.limits.outputBytes,
    secrets,
    vault: (user, entity) => vaultFor(settings, user, entity),
  });
}
