import type { Settings } from "../../config/types.ts";
import { answererOf } from "../../policy/approvers.ts";

/** Remembers what depends only on the config and a user's scopes. Either may change while the server runs. */
export function byScopes<T>(make: (settings: Settings, user: string) => T): (settings: Settings, user: string) => T {
  const made = new WeakMap<Settings, Map<string, T>>();
  return (settings, user) => {
    const ofSettings = made.get(settings) ?? new Map<string, T>();
    const key = JSON.stringify(answererOf(settings.users, user).scopes ?? null);
    if (!ofSettings.has(key)) made.set(settings, ofSettings.set(key, make(settings, user)));
    return ofSettings.get(key) as T;
  };
}
