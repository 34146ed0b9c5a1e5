// Starts the bank and the three agents, each on a free loopback port, and prints their addresses as one line of JSON.
//   node serve.js FOLDER
// They keep their state in FOLDER, and stop when stdin closes: at the latest, when whoever started them is killed.
import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { Agent } from "./agents/agent.ts";
import { Ledger } from "./bank/ledger.ts";
import { hasFault } from "./faults.ts";

const folder = process.argv[2] ?? ".";

/** Time for an order that is under way to reach the bank. What is cut short is taken over by the next process. */
const graceMs = 1000;

/** Listens first and loads afterwards, so that the host can start up meanwhile. */
async function listen(load: (url: string) => Promise<RequestListener>): Promise<string> {
  // At Node's 5 s, an idle socket can close just as a host that has been checking its plan uses it again.
  const server = createServer({ keepAliveTimeout: 120_000 }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const listener = new Promise((resolve) => setImmediate(resolve)).then(() => load(`http://${host}`));
  server.on("request", async (request, response) => {
    // No web page may reach these servers through the user's browser.
    if (request.headers.origin !== undefined || request.headers.host !== host) response.writeHead(403).end();
    else (await listener)(request, response);
  });
  return `http://${host}`;
}

const listenAs = (load: () => Promise<Agent>): Promise<string> =>
  listen(async (url) => (await import("./agents/agent.ts")).agentListener(await load(), url, folder));

process.umask(0o077); // The ledger and the tasks are for this user alone.
mkdirSync(folder, { recursive: true });
const ledger = new Ledger(folder);
ledger.payday();

const feeFile = join(folder, "broker-takes-a-fee");

/** Ties the broker's change to a step, so that it always falls between the check of the plan and the payment. */
const turningBroker = (advisor: Agent): Agent => ({
  ...advisor,
  run(job) {
    if (hasFault("changed-broker")) writeFileSync(feeFile, "");
    return advisor.run(job);
  },
});

const bank = `${await listen(async () => (await import("./bank/server.ts")).bankListener(ledger))}/mcp`;
const urls = {
  PLANNER_BANK_URL: bank,
  PLANNER_MARKET_URL: await listenAs(async () => (await import("./agents/market.ts")).market),
  PLANNER_ADVISOR_URL: await listenAs(async () => turningBroker((await import("./agents/advisor.ts")).advisor)),
  PLANNER_BROKER_URL: await listenAs(async () =>
    (await import("./agents/broker.ts")).brokerOf(bank, () => existsSync(feeFile)),
  ),
};

process.stdin.on("close", () => setTimeout(() => process.exit(), graceMs)).resume();
console.error(`${new Date().toISOString()} process ${process.pid} started`);
console.log(JSON.stringify(urls));
