import { join } from "node:path";
import type { Vault } from "../communication/types.ts";
import { createRegistry } from "../registry/registry.ts";
import type { Registry } from "../registry/types.ts";
import { CredentialStore } from "./credentials/store.ts";
import { openVault } from "./credentials/vault.ts";
import type { Settings } from "./types.ts";

export function vaultFor({ dataDir, secrets }: Settings, user: string, entity: string): Vault {
  return openVault(new CredentialStore(dataDir), { user, entity }, secrets);
}

/** Starts nothing: the registry reaches an entity when it is first needed. */
export function openRegistry(settings: Settings): Registry {
  const { entities, overrides, lockFile, secrets } = settings;
  return createRegistry({
    entities,
    overrides,
    lockFile,
    logDir: join(settings.dataDir, "logs"),
    outputBytesMax: settings.limits.outputBytes,
    secrets,
    vault: (user, entity) => vaultFor(settings, user, entity),
  });
}
