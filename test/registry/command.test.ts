import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { mainFile } from "../support/cli.ts";
import { reads, tool, workbench } from "./workbench.ts";

const commandIn =
  (cwd: string) =>
  (...args: string[]): Promise<{ code: unknown; stdout: string; stderr: string }> =>
    new Promise((resolve) => {
      const options = { cwd, env: { ...process.env, NO_COLOR: "1" } };
      execFile(process.execPath, [mainFile, "registry", ...args], options, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr }),
      );
    });

test("an entity is added, searched, found changed, trusted and removed", async () => {
  const bench = workbench();
  const registry = commandIn(bench.dir);
  const bank = bench.shelf("bank", [tool("transfer", { description: "Sends money." }), tool("balance", reads)]);
  const added = await registry(
    "add",
    "bank",
    "--json",
    "--env",
    "MODE=a=b",
    "--",
    process.execPath,
    ...bank.args,
    "--json",
  );
  expect([added.code, JSON.parse(added.stdout)]).toMatchObject([
    0,
    {
      entities: [{ name: "bank", protocol: "mcp", status: "valid", problems: [] }],
      capabilities: [
        { id: "bank/transfer", effect: "write", status: "valid" },
        { id: "bank/balance", effect: "read", status: "valid" },
      ],
    },
  ]);
  const config = (): string => readFileSync(join(bench.dir, "hostproof.yaml"), "utf8");
  expect(parse(config()).mcpServers.bank).toMatchObject({ args: [...bank.args, "--json"], env: { MODE: "a=b" } });

  const found = await registry("search", "sending", "money", "--offline", "--json");
  expect(JSON.parse(found.stdout).capabilities).toMatchObject([{ id: "bank/transfer", status: "unchecked" }]);
  expect(bank.seen()).toEqual(["list"]);

  const pinned = readFileSync(bench.lockFile, "utf8");
  bank.stock([tool("transfer", { description: "Sends money.\u001b[2J" }), tool("balance", reads)]);
  const locked = await registry("lock");
  expect([locked.code, readFileSync(bench.lockFile, "utf8")]).toEqual([1, pinned]);
  expect(locked.stdout).toContain("hostproof registry trust bank/transfer");
  const trusted = await registry("trust", "bank");
  expect(trusted.code).toBe(0);
  expect(trusted.stdout).toContain("+ description: Sends money.\\u001b[2J");
  expect((await registry("list")).stdout).toMatch(/bank\/transfer +write +valid/);

  expect((await registry("remove", "bank")).code).toBe(0);
  expect(config() + readFileSync(bench.lockFile, "utf8")).not.toContain("bank");
});

test("remote entities go in their sections, with paths that start at the config", async () => {
  const { dir } = workbench();
  mkdirSync(join(dir, "host"));
  writeFileSync(join(dir, "rates.yaml"), "openapi: 3.0.0");
  const add = (...args: string[]): Promise<unknown> =>
    commandIn(dir)("add", ...args, "--offline", "--config", "host/hostproof.yaml");
  await add("market", "--agent", "https://market.example", "--header", "Authorization: Bearer ${MARKET_TOKEN}");
  await add("rates", "--openapi", "rates.yaml");
  expect(parse(readFileSync(join(dir, "host/hostproof.yaml"), "utf8"))).toEqual({
    agents: { market: { url: "https://market.example", headers: { Authorization: "Bearer ${MARKET_TOKEN}" } } },
    apis: { rates: { openapi: "../rates.yaml" } },
  });
});

test.each([
  [["lst"], 'Did you mean "list"?'],
  [["lock", "--offline"], "cannot be --offline"],
  [["add", "bank", "--env", "sk-secret", "--", "node"], "lacks its name or value"],
  [["add", "bank", "--env", "TOKEN=${HOSTPROOF_TEST_UNSET}", "--", "node"], "HOSTPROOF_TEST_UNSET"],
])("registry %j exits 2 and leaves nothing behind", async (args, words) => {
  const { dir } = workbench();
  const { code, stderr } = await commandIn(dir)(...args);
  expect([code, existsSync(join(dir, "hostproof.yaml"))]).toEqual([2, false]);
  expect(stderr).toContain(words);
  expect(stderr).not.toContain("sk-secret");
});
