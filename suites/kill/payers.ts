// Real processes that pay, and are killed as the bank hears from them. The bank honours no key, so it counts every call.
// PAYERS, INVOICES and PAYER_KILLS set the size, and SEED the moments.
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import { createHost, type Run } from "../../src/index.ts";
import { listen } from "../../test/http/servers.ts";
import { announced } from "../../test/server/serving.ts";
import { Random } from "../../test/simulator/random.ts";
import { project, type Started } from "../../test/support/cli.ts";

const [payers, invoices, kills] = Object.entries({ PAYERS: 8, INVOICES: 500, PAYER_KILLS: 12 }).map(([name, usual]) =>
  Number(process.env[name] ?? usual),
) as [number, number, number];

const range = (length: number): number[] => Array.from({ length }, (_, at) => at);

function documentOf(url: string): object {
  const content = { "application/json": { schema: { type: "object", properties: { id: { type: "string" } } } } };
  const post = (operationId: string) => ({
    post: { operationId, requestBody: { content }, responses: { 200: { description: "Done." } } },
  });
  const paths = Object.fromEntries(["pay", "refund", "refuse"].map((name) => [`/${name}`, post(name)]));
  return { openapi: "3.1.0", info: { title: "Bank", version: "1" }, servers: [{ url }], paths };
}

/** With an `engine`, the processes are workers. `onCall` may kill, before the bank acts and after. */
async function openSite(engine: object | undefined, onCall: (payer: string, call: string, hasActed: boolean) => void) {
  const books: string[] = [];
  const living = new Map<string, Started>();
  const dead = new Set<string>();
  const server = createServer(async (request, response) => {
    const { id } = (await json(request).catch(() => ({}))) as { id?: string };
    const [payer, call] = [String(request.headers["x-payer"]), `${request.url?.slice(1)} ${id}`];
    if (id && !dead.has(payer)) onCall(payer, call, false);
    // What a dead process had sent is dropped, so the books are final by the time that anyone is asked.
    if (!id || dead.has(payer)) return void response.destroy();
    if (request.url === "/refuse") return void response.writeHead(422).end();
    books.push(call);
    onCall(payer, call, true);
    response.setHeader("content-type", "application/json").end(JSON.stringify({ receipt: books.length }));
  });
  const { port, stop } = await listen(server);
  const folder = project({
    "bank.json": documentOf(`http://127.0.0.1:${port}`),
    "hostproof.yaml": {
      engine,
      apis: { bank: { openapi: "bank.json", headers: { "x-payer": "${PAYER:-person}" } } },
      policy: [{ call: "bank/pay", once: { invoice: "args.body.id" } }],
    },
  });
  expect((await folder.cli(["registry", "lock"])).code).toBe(0);
  const host = await createHost({ config: join(folder.dir, "hostproof.yaml") });
  onTestFinished(() => host.close().then(stop));

  /** Runs a command, and after each kill the next, until one ends by itself. */
  async function keepRunning(commandOf: (again: boolean) => string[]): Promise<void> {
    for (let again = false; ; again = true) {
      const payer = `p${living.size + dead.size}-${Math.random()}`;
      const started = folder.start(commandOf(again), { env: { PAYER: payer } });
      living.set(payer, started);
      await started.done;
      living.delete(payer);
      if (!dead.has(payer)) return;
    }
  }

  function kill(payer: string): void {
    if (living.get(payer)?.child.kill("SIGKILL")) dead.add(payer);
  }

  /** Answers by the books, as a person would, until every run has ended. */
  async function seeThrough(): Promise<Run[]> {
    const detached = engine !== undefined;
    for (
      let open = await host.runs({ unfinished: true });
      open.length > 0;
      open = await host.runs({ unfinished: true })
    ) {
      for (const { run, status } of open) {
        // A worker stays with a run that waits for another's key, so a run that is running may have doubts too.
        const { waiting } = await (engine && status === "running" ? host.show(run) : host.resume(run, { detached }));
        for (const { id, kind, call, args } of waiting) {
          expect(["outcome", "key"]).toContain(kind);
          const said = books.includes(`${call?.slice(5)} ${(args?.body as { id: string })?.id}`) ? "done" : "not-done";
          const isLate = (error): void => expect(error.problems[0].code).toBe("WAIT_CLOSED");
          if (kind === "outcome") await host.answer(run, id, said, { detached }).catch(isLate);
        }
      }
      if (engine) await sleep(1000);
    }
    return await host.runs();
  }

  const work = (count: number): void => void range(count).map(() => keepRunning(() => ["worker"]));
  return { ...folder, host, books, living, dead, keepRunning, work, kill, seeThrough };
}

const bankCall = (name: string, id: string) => ({ call: `bank/${name}`, with: { body: { id } }, retries: 5 });

export async function payEachInvoiceOnce(engine?: object): Promise<void> {
  const random = new Random(Number(process.env.SEED ?? 1));
  const moments = new Set(range(kills).map((at) => Math.floor(((at + random.fraction()) * invoices) / kills)));
  const site = await openSite(engine, (payer, _, hasActed) => {
    if ((!hasActed && random.chance(0.5)) || !moments.delete(site.books.length - Number(hasActed))) return;
    site.kill(random.chance(0.75) ? payer : random.pick([...site.living.keys()]));
  });
  const ids = range(invoices).map((at) => `INV-${at}`);
  // Each starts at another invoice, so that their claims meet.
  const plans = range(payers).map((at) => {
    const first = Math.floor((at * invoices) / payers);
    return {
      steps: { pay: { each: [...ids.slice(first), ...ids.slice(0, first)], ...bankCall("pay", "${{ item }}") } },
    };
  });
  if (engine) {
    site.work(payers);
    await Promise.all([...site.living.values()].map((worker) => announced(worker, /is taking runs/)));
    await Promise.all(plans.map((plan) => site.host.run({ plan, detached: true })));
  } else {
    for (const [at, plan] of plans.entries()) site.write(`${at}.json`, plan);
    const commandOf = (at: number) => (again: boolean) =>
      again && random.chance(0.5) ? ["resume"] : ["run", "--plan", `${at}.json`];
    await Promise.all(range(payers).map((at) => site.keepRunning(commandOf(at))));
  }
  const runs = await site.seeThrough();

  expect(site.books.toSorted()).toEqual(ids.map((id) => `pay ${id}`).sort());
  expect(site.dead.size).toBeGreaterThanOrEqual(kills / 2);
  expect(runs.length).toBeGreaterThanOrEqual(payers);
  for (const { status, properties, problems } of runs)
    expect([status, problems, properties.filter(({ verdict }) => verdict === "violated")]).toEqual([
      "completed",
      [],
      [],
    ]);
  console.log(`${invoices} invoices, each paid once, by ${runs.length} runs under ${site.dead.size} kills.`);
}

/** Killed while the plan is at work, after the bank has made a refund, and before it makes another. */
export async function undoAcrossKills(engine?: object): Promise<void> {
  const moments = new Set(["pay B true", "refund C true", "refund A false"]);
  const site = await openSite(engine, (payer, call, hasActed) => {
    if (moments.delete(`${call} ${hasActed}`)) site.kill(payer);
  });
  const paid = (id: string, needs: string[]) => ({ ...bankCall("pay", id), needs, undo: bankCall("refund", id) });
  const last = { ...bankCall("refuse", "D"), needs: ["c"] };
  const plan = { steps: { a: paid("A", []), b: paid("B", ["a"]), c: paid("C", ["b"]), last } };
  if (engine) {
    site.work(1);
    await site.host.run({ plan, detached: true });
  } else {
    site.write("plan.json", plan);
    await site.keepRunning((again) => (again ? ["resume"] : ["run", "--plan", "plan.json"]));
    // Each answer is given by a process that can be killed. The bank had acted on both of these calls.
    for (const _ of [1, 2]) {
      const [{ run, waiting }] = (await site.host.runs({ unfinished: true })) as [Run];
      await site.keepRunning((again) => (again ? ["resume"] : ["answer", run, waiting[0]?.id as string, "done"]));
    }
  }
  const [undo, failed] = await site.seeThrough();
  expect(site.books).toEqual(["pay A", "pay B", "pay C", "refund C", "refund B", "refund A"]);
  expect([site.dead.size, failed?.status, failed?.undoneBy, undo?.status]).toEqual([
    3,
    "failed",
    undo?.run,
    "completed",
  ]);
}
