import { isObject, type Json } from "../common/json.ts";
import type { Secrets } from "../common/secrets.ts";
import type { Vault } from "../communication/types.ts";
import { noteSecret, noteUrl } from "../config/secrecy.ts";
import type { CredentialStore, Owner, Slot } from "./store.ts";

/** OAuth state also holds addresses, scopes and `token_type: "Bearer"`, which must not vanish from outputs. */
function noteOauth(secrets: Secrets, name: string, value: Json): void {
  if (typeof value === "string") {
    if (/(token|secret|verifier)$/i.test(name)) secrets.add(value);
  } else if (isObject(value)) {
    for (const [key, item] of Object.entries(value)) noteOauth(secrets, key, item);
  } else if (Array.isArray(value)) {
    for (const item of value) noteOauth(secrets, name, item);
  }
}

/** Every call reads the store, so a credential set by another process counts at once. */
export function openVault(store: CredentialStore, owner: Owner, secrets: Secrets): Vault {
  const read = (wanted: Slot["kind"]): [string, Json][] =>
    store.read(owner).flatMap(({ kind, name, value }) => {
      if (kind === "oauth") noteOauth(secrets, name, value);
      else {
        noteSecret(secrets, String(value));
        noteUrl(secrets, String(value));
      }
      return kind === wanted ? [[name, value]] : [];
    });
  const texts = (kind: Slot["kind"]): Record<string, string> =>
    Object.fromEntries(read(kind).map(([name, value]) => [name, String(value)]));

  return {
    headers: () => texts("header"),
    env: () => texts("env"),
    read: (key) => read("oauth").find(([name]) => name === key)?.[1],
    async write(key, value) {
      const slot = { ...owner, kind: "oauth", name: key } as const;
      if (value === undefined) return void (await store.remove(slot));
      noteOauth(secrets, key, value);
      await store.write(slot, value);
    },
    exclusively: (work) => store.exclusively(owner, work),
  };
}
