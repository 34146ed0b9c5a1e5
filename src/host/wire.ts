import { join } from "node:path";
import { withEnginePackages } from "../common/optional.ts";
import { serversOfGateway } from "../config/gateway.ts";
import type { Settings } from "../config/types.ts";
import { CredentialStore, type SharedCredentials } from "../credentials/store.ts";
import { openVault } from "../credentials/vault.ts";
import type { EngineSettings } from "../orchestrator/runner.ts";
import { LockFile } from "../registry/lock.ts";
import type { PinStore } from "../registry/pin-store.ts";
import { createRegistry } from "../registry/registry.ts";
import type { Registry } from "../registry/types.ts";
import type { PostgresCredentials } from "../store/postgres/credentials.ts";
import type { Postgres } from "../store/postgres/database.ts";

/** With an engine, the credentials are shared as the pins are, and `fetch` reads both. */
export interface SharedPins extends PinStore {
  credentials?: SharedCredentials;
}

async function openDatabase(engine: EngineSettings): Promise<{ database: Postgres; credentials: PostgresCredentials }> {
  const [{ openPostgres }, { PostgresCredentials }] = await withEnginePackages(() =>
    Promise.all([import("../store/postgres/database.ts"), import("../store/postgres/credentials.ts")]),
  );
  const database = await openPostgres(engine.postgres);
  return { database, credentials: new PostgresCredentials(database) };
}

/** Opens the engine's database, which the caller closes, and its pins, seeded from the lock. */
export async function openSharedPins(
  { lockFile }: Settings,
  engine: EngineSettings,
): Promise<{ database: Postgres; pins: SharedPins }> {
  const seed = new LockFile(lockFile).read();
  const { database, credentials } = await openDatabase(engine);
  try {
    const { openPins } = await import("../registry/postgres-pins.ts");
    const pins = await openPins(database, seed, () => credentials.fetch());
    void credentials.follow();
    return { database, pins: Object.assign(pins, { credentials }) };
  } catch (error) {
    await database.close();
    throw error;
  }
}

/** For a command that needs the stored credentials and no run. */
export async function withCredentials<T>(
  { engine, dataDir }: Settings,
  use: (store: CredentialStore) => Promise<T>,
): Promise<T> {
  if (!engine) return await use(new CredentialStore(dataDir));
  const { database, credentials } = await openDatabase(engine);
  try {
    await credentials.fetch();
    return await use(new CredentialStore(dataDir, credentials));
  } finally {
    await database.close();
  }
}

/** For a command that needs the pins and no run. They are PostgreSQL's if the config has an engine. */
export async function withPins<T>(settings: Settings, use: (pins: PinStore) => Promise<T>): Promise<T> {
  if (!settings.engine) return await use(new LockFile(settings.lockFile));
  const { database, pins } = await openSharedPins(settings, settings.engine);
  return await use(pins).finally(() => database.close());
}

/** Starts nothing: the registry reaches an entity when it is first needed. */
export function openRegistry(settings: Settings, pins?: SharedPins): Registry {
  const { entities, overrides, lockFile, secrets } = settings;
  const credentials = new CredentialStore(settings.dataDir, pins?.credentials);
  return createRegistry({
    entities,
    overrides,
    lockFile,
    pins,
    logDir: join(settings.dataDir, "logs"),
    outputBytesMax: settings.limits.outputBytes,
    withPrimitives: serversOfGateway(settings),
    secrets,
    vault: (user, entity) => openVault(credentials, { user, entity }, secrets),
  });
}
