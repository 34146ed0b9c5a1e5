// Makes a fixture of the store, for each new version of its format:
//   npx tsx test/runtime/store-fixture.ts test/fixtures/formats/store-vN.db
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createHost, type HostOptions } from "../../src/index.ts";
import { systemClock } from "../../src/orchestrator/clock.ts";

/** The fixture's clock stands still, so that its waits never expire and its day never ends. */
export const fixtureTime = Date.UTC(2026, 0, 15, 12);

export const payment = (amount: number) => ({ steps: { pay: { call: "bank/pay", with: { amount } } } });

export const fixtureOptions = (pay: (args: { amount: number }) => unknown): HostOptions => ({
  functions: {
    "bank/statement": { effect: "read", run: ({ month }) => `${month}: ${"é".repeat(5000)}` },
    "bank/pay": { run: pay },
  },
  policy: [
    { call: "bank/pay", approve: { if: "args.amount > 50" } },
    { call: "bank/pay", total: { of: "args.amount", atMost: 100, per: "day" } },
  ],
});

async function make(file: string): Promise<void> {
  systemClock.now = () => fixtureTime;
  const data = mkdtempSync(join(tmpdir(), "hostproof-fixture-"));
  let leave = (): void => {};
  const inFlight = new Promise<void>((resolve) => {
    leave = resolve;
  });
  const host = await createHost({
    data,
    ...fixtureOptions(({ amount }) => (amount === 20 ? new Promise(leave) : "paid")),
  });
  const months = { call: "bank/statement", each: ["May", "June"], with: { month: "${{ item }}" } };
  await host.run({ session: "books", plan: { steps: { months } } });
  await host.run({ session: "books", plan: payment(10) });
  await host.run({ plan: payment(60) });
  await host.run({ plan: payment(20), detached: true });
  await inFlight;
  await host.close();
  copyFileSync(join(data, "journal.db"), file);
  rmSync(data, { recursive: true });
}

if (process.argv[1]?.endsWith("store-fixture.ts")) await make(process.argv[2] as string);
