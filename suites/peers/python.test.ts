import { execFile } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { shop } from "../../test/cli/shop.ts";
import { playbooks, startHost, tokens } from "../../test/peers/hosts.ts";
import { mainFile } from "../../test/support/cli.ts";

async function python(script, ...args) {
  if (!process.env.HOSTPROOF_PYTHON) throw new Error("This suite needs scripts/with-python.sh.");
  const file = fileURLToPath(new URL(script, import.meta.url));
  return JSON.parse((await promisify(execFile)(process.env.HOSTPROOF_PYTHON, [file, ...args])).stdout);
}

const outputs = [{ paid: 12 }, { paid: 7 }];

test.each([
  ["1.0", "JSONRPC"],
  ["1.0", "HTTP+JSON"],
  ["0.3", "JSONRPC"],
  ["0.3", "HTTP+JSON"],
])("A2A %s over %s: it verifies the card, streams, repeats, answers and cancels", async (version, binding) => {
  const { url, paid } = await startHost();
  expect(await python("a2a_client.py", url, tokens.ann, version, binding)).toEqual({
    skills: expect.arrayContaining(["request", "pay"]),
    states: ["COMPLETED", "INPUT_REQUIRED", "COMPLETED", "CANCELED"].map((state) => `TASK_STATE_${state}`),
    outputs,
    repeated: true,
  });
  expect(paid).toEqual([12, 7]);
});

const drove = { tools: expect.arrayContaining(["request", "pay"]), outputs, after: ["waiting", "canceled"] };

test.each([
  ["auto", ["How much?"]],
  ["legacy", []],
])("MCP over HTTP in mode %s: it runs, answers and cancels", async (mode, asked) => {
  const { url, paid } = await startHost();
  expect(await python("mcp_client.py", mode, "http", `${url}/mcp`, tokens.ann)).toEqual({ ...drove, asked });
  expect(paid).toEqual([12, 7]);
});

test.each(["auto", "legacy"])("MCP on stdio in mode %s: it runs, answers and cancels", async (mode) => {
  const steps = { pay: { ...playbooks.pay.steps.pay, call: "shop/pay", needs: [] } };
  const { dir, logged } = shop({ ...playbooks.pay, name: "pay", steps }, { playbooks: ["plan.yaml"] });
  const server = [process.execPath, mainFile, "mcp", "--config", join(dir, "hostproof.yaml")];
  expect(await python("mcp_client.py", mode, "stdio", ...server)).toEqual({ ...drove, asked: ["How much?"] });
  expect(logged("paid")).toHaveLength(2);
});
