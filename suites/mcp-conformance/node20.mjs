// A preload. The conformance tool imports fs.globSync, which Node 20 lacks, for a command that we do not use.
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

if (isMainThread) register(import.meta.url);

export async function load(url, context, next) {
  const loaded = await next(url, context);
  if (!url.endsWith("/conformance/dist/index.js")) return loaded;
  return { ...loaded, source: String(loaded.source).replace("globSync as ", "readdirSync as ") };
}
