// Hosts and servers in this process, on one data folder, with a bank and a chat that the test can look into.
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";
import { Refused } from "../../src/communication/refused.ts";
import { settingsFrom } from "../../src/config/load.ts";
import { openHost } from "../../src/host/host.ts";
import { type ServerOptions, startServer } from "../../src/server/server.ts";
import { clientOf, tokens } from "../server/serving.ts";
import { project } from "../support/cli.ts";

const pay = {
  inputs: { to: { default: "ACME" }, amount: { type: "number", default: 1 } },
  steps: { pay: { call: "bank/pay", with: { to: "${{ inputs.to }}", amount: "${{ inputs.amount }}" } } },
};

export function siteOf(config: object) {
  const where = project({ "playbooks/pay.yaml": pay });
  const site = {
    where,
    paid: [] as { to: unknown; amount: number }[],
    chat: [] as Record<string, string>[],
    /** What the bank and the chat do before they answer. */
    beforePay: async (): Promise<unknown> => undefined,
    beforePost: async (): Promise<unknown> => undefined,
    async open(more: object = {}) {
      const functions = {
        "bank/pay": { run: (args) => site.beforePay().then(() => site.paid.push(args)) },
        "bank/fail": { run: () => Promise.reject(new Refused("No account for Ada Lovelace.")) },
        "chat/post": { run: (args) => site.beforePost().then(() => site.chat.push(args)) },
      };
      const users = {
        ann: { token: tokens.ann, scopes: ["bank/*"] },
        bob: { token: tokens.bob, scopes: ["bank/*"] },
        cy: { token: tokens.cy, scopes: ["trigger/*"] },
      };
      const options = { root: where.dir, playbooks: ["playbooks"], users, functions, ...config, ...more };
      const host = await openHost(await settingsFrom(options as never));
      onTestFinished(() => host.close());
      return host;
    },
    async serve(more: object = {}, options: ServerOptions = {}) {
      const host = await site.open(more);
      const server = await startServer(host, { port: 0, token: tokens.local, logLevel: "silent", ...options });
      onTestFinished(() => server.close(AbortSignal.abort()));
      const as = (user?: keyof typeof tokens) => clientOf(server.url, user && tokens[user]);
      return { host, url: server.url, as };
    },
  };
  return site;
}

/** A server that takes POSTs. It answers with the next of `statuses`, then with 200. A status of 0 never answers. */
export async function receiver(statuses: number[] = []) {
  const posts: { headers: IncomingHttpHeaders; text: string; notice: ReturnType<typeof JSON.parse> }[] = [];
  const server = createServer(async (request, response) => {
    const text = Buffer.concat(await request.toArray()).toString();
    posts.push({ headers: request.headers, text, notice: JSON.parse(text) });
    const status = statuses.shift() ?? 200;
    if (status > 0) response.writeHead(status).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { posts, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/notices` };
}
