// Digits, files and large values through the HTTP API.
import { expect, test } from "vitest";
import { officeProject, serve } from "./serving.ts";

const id = "12345678901234567891";
const keep = (value: unknown) => ({ call: "host/value", with: { value } });

test("digits are kept in a request, an approval, its event, an answer and the output, and tell keys apart", async () => {
  const { local } = await serve(officeProject({ policy: [{ call: "host/value", approve: true }] }));
  const plan = {
    inputs: { id: { type: "integer" }, text: { type: "string" } },
    steps: {
      keep: keep("${{ inputs.id }}"),
      ask: { call: "host/ask", needs: ["keep"], with: { prompt: "Rate?", schema: { type: "number" } } },
    },
    output: ["${{ steps.keep.output.value }}", "${{ steps.ask.output }}", "${{ inputs.text }}"],
  };
  const body = (digits: string) => `{"plan":${JSON.stringify(plan)},"inputs":{"id":${digits},"text":"${id}"}}`;
  const key = { "Idempotency-Key": "k" };
  const { run } = (await local.post("/api/runs", body(id), key)).body;
  expect((await local.post("/api/runs", body(id), key)).status).toBe(200);
  expect((await local.post("/api/runs", body(id.replace(/1$/, "2")), key)).code).toBe("KEY_REUSED");
  const read = async (path: string) => (await local.raw(`/api/${path}`)).text();
  await local.reaches(run, "waiting");
  expect(await read("inbox")).toContain(`"args":{"value":${id}}`);
  await local.post(`/api/runs/${run}/answers`, { wait: "w1", value: "yes" });
  await expect.poll(() => read("inbox")).toContain("Rate?");
  await local.post(`/api/runs/${run}/answers`, '{"wait":"w2","value":0.12345678901234567891}');
  await local.reaches(run, "completed");
  expect(await read(`runs/${run}`)).toContain(`"output":[${id},0.12345678901234567891,"${id}"]`);
  expect(await read(`runs/${run}/events`)).toContain(`"args":{"value":${id}}`);
});

test("a file goes in as base64, and out only to its owner and its approver, never as a page", async () => {
  const { ann, bob, cy } = await serve(officeProject({ policy: [{ call: "host/value", approve: { by: ["bob"] } }] }));
  const plan = {
    inputs: { page: { type: "file" }, other: { type: "file" } },
    steps: { keep: keep("${{ inputs.page }}") },
  };
  const bytes = Buffer.from([...Buffer.from("<script>1</script>"), 0, 255]);
  const page = { name: "../a\r\n.html", type: "text/html", base64: bytes.toString("base64") };
  expect((await ann.post("/api/runs", { plan, inputs: { page, other: "/etc/hosts" } })).code).toBe("INPUT_INVALID");
  const run = await ann.start({ plan, inputs: { page, other: "AAEC" } });
  const { inputs } = await ann.reaches(run, "waiting");
  expect(inputs).toMatchObject({ page: { type: "text/html", size: 20 }, other: { name: "other", size: 3 } });
  const path = (file: { hash: string }, of = run) => `/api/runs/${of}/files/${file.hash}`;
  const response = await ann.raw(path(inputs.page));
  expect(Buffer.from(await response.arrayBuffer())).toEqual(bytes);
  expect(Object.fromEntries(response.headers)).toMatchObject({
    "content-type": "application/octet-stream",
    "content-disposition": expect.stringMatching(/^attachment;/),
    "content-security-policy": expect.stringContaining("sandbox"),
    "x-content-type-options": "nosniff",
  });
  const forged = await cy.start({ plan: { steps: { keep: keep(inputs.page) } } });
  await cy.reaches(forged, "waiting");
  const tries = [
    bob.raw(path(inputs.page)),
    bob.raw(path(inputs.other)),
    cy.raw(path(inputs.page)),
    cy.raw(path(inputs.page, forged)),
  ];
  expect((await Promise.all(tries)).map(({ status }) => status)).toEqual([200, 404, 404, 404]);
});

test("a body that would hold up other requests is refused before it is parsed", async () => {
  const { ann } = await serve(officeProject());
  expect((await ann.post("/api/runs", { inputs: { all: Array(500_001).fill(0) } })).code).toBe("LIMIT_BODY");
  expect((await ann.post("/api/verify", { source: "#".repeat(70_000) })).code).toBe("LIMIT_BODY");
  const text = `\\"${"[,".repeat(500_001)}`;
  const plan = { inputs: { text: {} }, steps: { keep: keep(1) } };
  expect((await ann.post("/api/verify", { plan, inputs: { text } })).status).toBe(200);
});

test("a Run holds only so much of its steps' values, a list none, and each can be read alone", async () => {
  const { ann, bob } = await serve(officeProject());
  const text = "x".repeat(900_000);
  const steps = { all: { ...keep("${{ item }}${{ inputs.text }}"), each: "[1, 2, 3, 4, 5, 6]" } };
  const run = await ann.start({
    plan: { inputs: { text: { type: "string" } }, steps, output: "done" },
    inputs: { text },
  });
  const { items } = (await ann.reaches(run, "completed")).steps.all;
  const cut = items.findIndex(({ omitted }: { omitted?: string[] }) => omitted?.includes("output"));
  expect(cut).toBeGreaterThan(0);
  const whole = (await ann.get(`/api/runs/${run}/steps/all[${cut}]`)).body;
  expect([whole.omitted, whole.output.value === `${cut + 1}${text}`]).toEqual([undefined, true]);
  expect((await ann.get(`/api/runs/${run}/steps/all[6]`)).status).toBe(404);
  expect((await bob.get(`/api/runs/${run}/steps/all[0]`)).code).toBe("RUN_UNKNOWN");
  const [listed] = (await ann.get("/api/runs")).body.runs;
  expect(JSON.stringify(listed.steps).length).toBeLessThan(10_000);
});
