// Digits, text and files between a host and its callers, over each protocol and binding.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { describe, expect, onTestFinished, test } from "vitest";
import { parseJson, stringifyJson } from "../../src/common/json.ts";
import { mainFile, project } from "../support/cli.ts";
import { bearer, startHost } from "./hosts.ts";

const value = '{"id":12345678901234567891,"rate":0.12345678901234567891,"text":"12345678901234567891 é"}';
const steps = { only: { call: "host/value" } };
const mirror = { inputs: { value: {} }, steps, output: "${{ inputs.value }}" };
const swap = {
  inputs: { a: { type: "file" }, b: { type: "file" } },
  steps,
  output: ["${{ inputs.b }}", "${{ inputs.a }}"],
};
const plans = { mirror, swap };

const rpc = (method, params) => `{"jsonrpc":"2.0","id":1,"method":"${method}","params":${params}}`;
const toolCall = rpc("tools/call", `{"name":"mirror","arguments":{"value":${value}}}`);
const message = (role, part) =>
  `{"message":{${role},"messageId":"m","metadata":{"skill":"mirror"},"parts":[{${part}"data":{"value":${value}}}]}}`;
const modern = message('"role":"ROLE_USER"', "");
const legacy = message('"kind":"message","role":"user"', '"kind":"data",');

test.each([
  ["/mcp", "", toolCall],
  ["/a2a", "1.0", rpc("SendMessage", modern)],
  ["/a2a", "1.0", rpc("SendStreamingMessage", modern)],
  ["/a2a", "0.3", rpc("message/send", legacy)],
  ["/a2a/rest/message:send", "1.0", modern],
  ["/a2a/rest/message:stream", "1.0", modern],
])("%s %s gives back the digits that it got (%#)", async (path, version, body) => {
  const { url } = await startHost({ plans });
  const headers = {
    ...bearer(),
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    "a2a-version": version,
  };
  const reply = await (await fetch(url + path, { method: "POST", headers, body })).text();
  expect(reply).toContain(`":${value}`);
  expect(reply).not.toContain("exact-number");
});

test("so does MCP on stdio, which announces the delegation chain", async () => {
  const { dir } = project({ "hostproof.yaml": { playbooks: ["playbooks"] }, "playbooks/mirror.yaml": mirror });
  const child = spawn(process.execPath, [mainFile, "mcp"], { cwd: dir });
  onTestFinished(() => void child.kill("SIGKILL"));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const hello = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  child.stdin.write(`${rpc("initialize", JSON.stringify(hello))}\n`);
  expect(JSON.parse((await lines.next()).value).result.capabilities.experimental).toHaveProperty([
    "hostproof/delegation",
  ]);
  child.stdin.write(`${toolCall}\n`);
  expect((await lines.next()).value).toContain(`"output":${value}`);
});

describe.each(["a2a", "mcp"])("from one host to another over %s", (protocol) => {
  async function through(skill, inputs) {
    const { url } = await startHost({ plans });
    const next = { url: protocol === "a2a" ? url : `${url}/mcp`, headers: bearer() };
    const { host } = await startHost({
      name: "front",
      plans: {},
      [protocol === "a2a" ? "agents" : "mcpServers"]: { next },
    });
    const args = Object.fromEntries(Object.keys(inputs).map((name) => [name, `\${{ inputs.${name} }}`]));
    const ask = { call: `next/${skill}`, with: protocol === "a2a" ? { data: args } : args };
    const output = protocol === "a2a" ? "${{ steps.ask.output }}" : "${{ steps.ask.output.output }}";
    const run = await host.run({ plan: { inputs: plans[skill].inputs, steps: { ask }, output }, inputs });
    expect(run.problems).toEqual([]);
    return { host, run };
  }

  test.each([value, '"{\\"a\\":1}"', '"42"'])("%s comes back as it went", async (json) => {
    const { run } = await through("mirror", { value: parseJson(json) });
    expect(stringifyJson(run.output)).toBe(json);
  });

  test("files come back with their bytes, names and types", async () => {
    const bytes = Uint8Array.from({ length: 300_000 }, (_, at) => at % 256);
    const a = new File([bytes], "größe 1.pdf", { type: "application/pdf" });
    const b = new File([bytes.subarray(1)], "b.png", { type: "image/png" });
    const { host, run } = await through("swap", { a, b });
    expect(run.output).toEqual([run.inputs.b, run.inputs.a]);
    expect(run.steps.ask.files.map(({ hash }) => hash)).toEqual([run.inputs.b.hash, run.inputs.a.hash]);
    expect(Buffer.from(await host.file(run.run, run.output[1].hash)).equals(bytes)).toBe(true);
  });
});
