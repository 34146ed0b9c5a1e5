import { createRequire } from "node:module";

/** Loads a CommonJS package at its first use, for code that cannot await. Most commands then never pay for it. */
export function lazyPackage<T>(name: string): () => T {
  let loaded: T | undefined;
  return () => {
    loaded ??= createRequire(import.meta.url)(name) as T;
    return loaded;
  };
}
