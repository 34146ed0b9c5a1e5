import type { Pins } from "./pin.ts";
import type { PinStore } from "./pin-store.ts";

/** Pins that last as long as the process. Those of `stored` count too, and are never changed. */
export function memoryPins(stored?: PinStore): PinStore {
  const changed = new Map<string, Pins | undefined>();
  const pins = (entity: string): Pins | undefined => (changed.has(entity) ? changed.get(entity) : stored?.pins(entity));
  return {
    pins,
    load: () => stored?.load(),
    reload: () => stored?.reload(),
    update: async (entity, change) => void changed.set(entity, change(pins(entity))),
  };
}
