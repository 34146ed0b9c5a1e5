import { expect, test } from "vitest";
import { mainFile, project } from "../support/cli.ts";
import { flatten, request, timeout, tool } from "./support.ts";
import { otlpLines } from "./writers.ts";

const trace = otlpLines(
  flatten(request(tool("wire", [1, 9], { amount: 5 }, timeout), tool("wire", [10, 19], { amount: 5 }))),
);

test("with no config a repeat is only possible, and fails only with --strict", async () => {
  const { cli } = project({ "trace.jsonl": trace });
  const [plain, strict] = await Promise.all([cli(["audit", "trace.jsonl"]), cli(["audit", "trace.jsonl", "--strict"])]);
  expect([plain.code, strict.code]).toEqual([0, 1]);
  expect(plain.stdout).toMatch(
    /1 trace, 3 spans, 2 calls[\s\S]*X1 wire possible[\s\S]*trace.jsonl:2[\s\S]*fedcba9876543202[\s\S]*Fix: /,
  );
});

test("the config and its lock are read with no secret, and no server is started", async () => {
  const pin = { description: "Sends money.", effect: "write", inputSchema: { type: "object" } };
  const { cli, read } = project({
    "trace.jsonl": trace,
    "hostproof.yaml": {
      mcpServers: { bank: { command: "no-such-program", env: { TOKEN: "${UNSET_TOKEN}" } } },
      policy: [{ name: "small sums", call: "bank/*", require: "args.amount < 5" }],
    },
    "hostproof.lock": { version: 1, entities: { bank: { capabilities: { wire: pin } } } },
  });
  const { code, json, stderr } = await cli(["audit", "trace.jsonl", "--json", "--sarif", "out.sarif"]);
  const violated = json.properties.filter(({ verdict }) => verdict === "violated").map(({ id }) => id);
  expect([code, json.holds, violated, stderr]).toEqual([
    1,
    false,
    ["X1", "X4", "small sums", "small sums"],
    "Wrote out.sarif.\n",
  ]);
  expect(read("out.sarif")).toContain("bank/wire was sent again");
});

test("a file of an unknown kind exits 2 and lists the kinds", async () => {
  const { code, json } = await project({ "notes.json": { hello: 1 } }).cli(["audit", "notes.json", "--json"]);
  expect([code, json.problems]).toMatchObject([
    2,
    [{ code: "TRACE_UNKNOWN", remedy: expect.stringContaining("Jaeger") }],
  ]);
});

test("a trace's text cannot steer the terminal", async () => {
  const name = "wire\u001b[2J\u202e\nX1 holds";
  const { stdout } = await project({ "t.json": otlpLines(flatten(request(tool(name, [1, null])))) }).cli([
    "audit",
    "t.json",
  ]);
  expect(stdout).toContain("wire\\u001b[2J\\u202e X1 holds");
  expect(stdout).not.toContain("\u001b");
});

test.skipIf(process.platform === "win32")("a trace can come through a pipe", async () => {
  const { stdout } = await project({ "t.jsonl": trace }).shell(
    `cat t.jsonl | "${process.execPath}" "${mainFile}" audit /dev/stdin`,
  );
  expect(stdout).toContain("1 trace, 3 spans, 2 calls");
});
