// examples/payables as it is shipped, with real processes and a real kill.
import { spawn } from "node:child_process";
import { cpSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { project, until } from "../support/cli.ts";

const example = fileURLToPath(new URL("../../examples/payables/", import.meta.url));
const invoices = [1, 2, 3, 4, 5, 6, 7].map((number) => `INV-${number}`);
const secret = "made-up-secret-0123456789abcdefghij";

async function openOffice() {
  const child = spawn(process.execPath, [`${example}office.mjs`], { env: { PORT: "0" } });
  onTestFinished(() => void child.kill("SIGKILL"));
  let log = "";
  child.stdout.on("data", (text) => (log += text));
  const lines = (pattern: RegExp): string[] => [...log.matchAll(pattern)].map(([, part = ""]) => part).sort();
  return {
    url: await until(() => /http\S+/.exec(log)?.[0]),
    paid: () => lines(/^bank: .* for (\S+)/gm),
    marked: () => lines(/^erp: +(\S+)/gm),
    chat: () => lines(/^chat: (.*)/gm).join("\n"),
  };
}

test("started by its schedule and a webhook at once, killed, and retried, it pays each invoice once and marks them all", async () => {
  const office = await openOffice();
  const { dir, start, cli } = project();
  for (const part of ["hostproof.yaml", "erp.yaml", "playbooks"])
    cpSync(example + part, `${dir}/${part}`, { recursive: true });
  const env = { OFFICE: office.url, HOOK_SECRET: secret };
  const json = async (...args: string[]) => (await cli([...args, "--json"], { env })).json;
  const serve = async (SCHEDULE?: string) => {
    const server = start(["serve", "--port", "0"], { env: { ...env, SCHEDULE } });
    return { ...server, url: (await server.sees(/http:\/\/127\.0\.0\.1:\d+/))[0] };
  };
  const deliver = async (url: string) => {
    const init = { method: "POST", headers: { authorization: `Bearer ${secret}` }, body: '{"id": "INV-1"}' };
    return (await fetch(`${url}/hooks/invoice`, init)).status;
  };

  const first = await serve("* * * * * *");
  expect(await deliver(first.url)).toBe(202);
  // The bank takes a second to reply to each payment.
  await until(() => office.paid().includes("INV-2"));
  first.child.kill("SIGKILL");
  await first.done;

  // With a schedule that is never due, so that the runs are those that the kill cut short.
  const second = await serve("0 9 29 2 *");
  expect(await deliver(second.url)).toBe(200);
  const [, run = "", wait = ""] = await until(
    () => /waits for approval.*#\/inbox\/(\w+)\/(\w+)/.exec(office.chat()),
    () => `the approval in:\n${office.chat()}`,
  );
  await until(
    () => new Set(office.marked()).size === 5,
    () => `five marked, not ${office.marked()}`,
  );
  expect(office.paid()).not.toContain("INV-3");

  expect(await json("answer", run, wait, "yes")).toMatchObject({
    status: "failed",
    summary: expect.stringContaining("INV-4"),
  });
  expect(office.marked()).not.toContain("INV-4");
  await until(() => office.chat().includes("failed"));

  expect(await json("retry", run)).toMatchObject({ status: "completed", retryOf: run });
  await until(() => office.marked().includes("INV-4"));
  expect(office.paid()).toEqual(invoices);
  expect([...new Set(office.marked())]).toEqual(invoices);
});
