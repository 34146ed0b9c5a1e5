// Installs the last commit in the ways that users do, far from the checkout, and runs the demo.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { payments } from "../../test/support/demo.ts";

vi.setConfig({ testTimeout: 900_000, hookTimeout: 900_000 });

const checkout = fileURLToPath(new URL("../..", import.meta.url));
const root = realpathSync(mkdtempSync(join(tmpdir(), "hostproof-install-")));
const clone = join(root, "clone");

/** All that is on PATH: no compiler, no make and no Python. */
const tools = ["node", "npm", "git", "sh", "env", "uname", "sed", "basename", "dirname"];

const inherited = Object.entries(process.env).filter(
  ([name]) => !/^(npm_(?!config_(registry|cache))|HOSTPROOF_|NODE_ENV)/.test(name),
);
const env = { ...Object.fromEntries(inherited), PATH: join(root, "tools"), npm_config_prefer_offline: "true" };

const sh = (cwd: string, line: string): string =>
  execFileSync("/bin/sh", ["-c", line], { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] });

function folder(name: string): string {
  mkdirSync(join(root, name));
  return join(root, name);
}

function expectLedgerEntry(dir: string, stdout: string): void {
  expect(stdout).toContain("$1,000.00 CHK-1001 → BRK-2002");
  expect(payments(dir)).toMatchObject([{ cents: 100_000 }]);
}

beforeAll(() => {
  const bin = folder("tools");
  for (const tool of tools) {
    symlinkSync(execFileSync("/bin/sh", ["-c", `command -v ${tool}`], { encoding: "utf8" }).trim(), join(bin, tool));
  }
  expect(sh(root, "command -v cc gcc g++ clang make python3 || true")).toBe("");
  sh(root, `git clone --quiet "${checkout}" clone`);
});

afterAll(() => rmSync(root, { recursive: true, force: true }));

test("npm start in a fresh clone, which stays clean", () => {
  expectLedgerEntry(clone, sh(clone, "npm start"));
  expect(sh(clone, "git status --porcelain")).toBe("");
});

test("a global install of what npm pack makes", () => {
  const packs = folder("packs");
  sh(clone, `npm run build && npm pack --pack-destination "${packs}"`);
  const prefix = folder("prefix");
  sh(root, `npm install --global --prefix "${prefix}" "${join(packs, readdirSync(packs)[0] ?? "")}"`);
  const dir = folder("from-pack");
  const hostproof = `PATH="${prefix}/bin:$PATH" hostproof`;
  expectLedgerEntry(dir, sh(dir, `${hostproof} demo --yes`));
  expect(sh(dir, `${hostproof} demo invest || true`)).toMatch(/^ +hostproof answer /m);
});

test("the engine's packages are not fetched, and the command that is offered installs them", async () => {
  const dir = folder("with-engine");
  sh(dir, `npm init --yes && npm install "${join(root, "packs", readdirSync(join(root, "packs"))[0] ?? "")}"`);
  expect(readdirSync(join(dir, "node_modules")).filter((name) => /^(pg|@temporalio)$/.test(name))).toEqual([]);
  // A port of our own and a folder with no socket in it, so that no real server is reached.
  const port = createServer().listen(0, "127.0.0.1").unref();
  await once(port, "listening");
  const engine = {
    temporal: `127.0.0.1:${port.address().port}`,
    postgres: `postgres://test@127.0.0.1/test?host=${dir}`,
  };
  writeFileSync(join(dir, "hostproof.yaml"), JSON.stringify({ engine }));
  const problemOf = (command) =>
    JSON.parse(sh(dir, `node_modules/.bin/hostproof ${command} --json || true`)).problems[0];
  expect([problemOf("runs").code, problemOf("worker").code]).toEqual(["PACKAGE_MISSING", "PACKAGE_MISSING"]);
  sh(dir, /"(npm install [^"]+)"/.exec(problemOf("worker").remedy)?.[1] ?? "false");
  expect(problemOf("worker").code).toBe("STORE_UNREACHABLE");
});

test("an install from a git URL", () => {
  const dir = folder("from-git");
  sh(dir, `npm init --yes && npm install "git+${pathToFileURL(clone)}"`);
  expectLedgerEntry(dir, sh(dir, "node_modules/.bin/hostproof demo --yes"));
});
