// A user's folder, and the built command run in it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const manifest = new URL("../../package.json", import.meta.url);
const main = fileURLToPath(new URL(JSON.parse(readFileSync(manifest, "utf8")).bin.hostproof, manifest));
const usage = new URL("../traces/usage.mjs", import.meta.url).href;

export function project(config) {
  const dir = mkdtempSync(join(tmpdir(), "hostproof-apis-"));
  process.on("exit", () => rmSync(dir, { recursive: true, force: true }));
  const write = (name, content) =>
    writeFileSync(join(dir, name), typeof content === "string" ? content : JSON.stringify(content));
  write("hostproof.yaml", config);

  /** `done` gives what it printed, its wall time, and its own count of CPU time and memory. */
  function start(args, input) {
    const began = performance.now();
    const env = { PATH: process.env.PATH, HOME: dir };
    const child = spawn(process.execPath, ["--import", usage, main, ...args], {
      cwd: dir,
      env,
      stdio: Array(4).fill("pipe"),
    });
    child.stdin.end(input);
    const done = Promise.all([once(child, "close"), ...child.stdio.slice(1).map(text)]).then(
      ([[code], out, err, used]) => ({
        code,
        out,
        err,
        wallS: (performance.now() - began) / 1000,
        ...JSON.parse(used || "{}"),
      }),
    );
    return { child, done };
  }

  async function run(args, input) {
    const result = await start(args, input).done;
    if (result.code === 0) return result;
    throw new Error(`hostproof ${args.join(" ")} exited ${result.code}:\n${result.out}${result.err}`);
  }
  return { dir, write, start, run };
}

/** Serves on loopback until the process ends, and gives the address. */
export async function serve(server) {
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}
