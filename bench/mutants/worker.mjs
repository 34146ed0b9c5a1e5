// Judges one mutant at a time. It runs in a thread, since a mutant may loop for ever or fill the heap.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { parentPort, workerData } from "node:worker_threads";
import { transformSync } from "esbuild";
import { verifyKernel } from "../../dist/src/verify/kernel.js";
import { realKernel } from "../../dist/src/verify/kernel-api.js";
import { sources } from "./sample.mjs";
import { differenceOf } from "./walks.mjs";

const { folder, pulse } = workerData;
const built = new URL("../../dist/src/", import.meta.url).href;

const compile = (text) =>
  transformSync(text, { loader: "ts" })
    .code.replace(/from "\.\.\/(.*)\.ts"/g, `from "${built}$1.js"`)
    .replace(/from "(\.\/.*)\.ts"/g, 'from "$1.mjs"');
const compiled = new Map([...sources].map(([file, text]) => [file, compile(text)]));

async function load({ id, file, text }) {
  const pathOf = (name) => join(folder, id, name.replace(/ts$/, "mjs"));
  mkdirSync(join(folder, id), { recursive: true });
  for (const [name, code] of compiled) writeFileSync(pathOf(name), name === file ? compile(text) : code);
  const modules = await Promise.all(
    ["step.ts", "state.ts", "advance.ts", "stored.ts"].map((name) => import(pathToFileURL(pathOf(name)))),
  );
  const exported = Object.assign({}, ...modules);
  const beating =
    (call) =>
    (...args) => {
      pulse[0]++;
      return call(...args);
    };
  return Object.fromEntries(Object.keys(realKernel).map((name) => [name, beating(exported[name])]));
}

function violationOf(kernel) {
  const { properties, contract } = verifyKernel({ kernel, bail: true });
  const broken = [...contract, ...properties].find(({ verdict }) => verdict === "violated");
  return broken && `${broken.id} on ${broken.plan}`;
}

parentPort.on("message", async ({ job, mutant }) => {
  try {
    const kernel = await load(mutant);
    parentPort.postMessage(job === "compare" ? differenceOf(kernel) : violationOf(kernel));
  } catch (error) {
    // A mutant that does not parse is this tool's fault, and no catch.
    if (error instanceof SyntaxError || error.errors) throw error;
    parentPort.postMessage(`it throws ${String(error).slice(0, 60)}`);
  }
});
parentPort.postMessage("ready");
