// An MCP server on the official SDK, in the test's own process, so that every host and worker shares its state.
import { once } from "node:events";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer, type ServerContext } from "@modelcontextprotocol/server";
import { z } from "zod";
import { listen } from "../../test/http/servers.ts";

export interface Bank {
  url: string;
  /** What `refund` says of itself. Changing it is news to every host that pinned it. */
  refundWords: string;
  /** The amounts paid or refunded to this account, in order. */
  paid(to: string): number[];
  /** What befell the calls that named this account, such as `hang` and then `stopped`. */
  heard(to: string): string[];
  /** Every account that was paid, in order. */
  payees(): string[];
  /** Lets `count`, or a payment with `hold`, reply for this account. */
  release(to: string): void;
  stop(): Promise<void>;
}

const inputSchema = z.object({ to: z.string(), amount: z.number().optional(), hold: z.boolean().optional() });
type Args = z.infer<typeof inputSchema>;
type Tool = (args: Args, request: ServerContext["mcpReq"]) => unknown;

export async function startBank(): Promise<Bank> {
  const calls: (Args & { what: string })[] = [];
  const gates = new Map<string, () => void>();
  const callsTo = (account: string) => calls.filter(({ to }) => to === account);
  const heard = (to: string) => callsTo(to).map(({ what }) => what);

  const gate = (to: string) => new Promise<void>((resolve) => gates.set(to, resolve));
  const pay: Tool = (args) => (args.hold ? gate(args.to).then(() => args) : args);
  const hang: Tool = async (args, { signal }) => {
    if (!signal.aborted) await once(signal, "abort");
    calls.push({ ...args, what: "stopped" });
  };
  const reads: Record<string, Tool> = {
    echo: (args) => args,
    hang,
    find: ({ to }) => ({ found: bank.payees().includes(to) }),
    statement: ({ amount = 0 }) => ({ lines: "a private line of 25 long".repeat(amount) }),
    broken: () => Promise.reject(new Error("Closed today.")),
    flaky: (args) => (heard(args.to).length < 3 ? Promise.reject(new Error("Try again.")) : args),
    async count(args, { _meta, notify }) {
      const released = gate(args.to);
      const params = { progressToken: _meta?.progressToken as string, progress: 1, total: 2, message: "Counting" };
      // Said again and again, since progress is not kept for a listener who comes late.
      const timer = setInterval(() => notify({ method: "notifications/progress", params }).catch(() => {}), 100);
      await released.finally(() => clearInterval(timer));
      return args;
    },
  };
  const writes: Record<string, Tool> = { pay, refund: pay, payAndHang: hang };

  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: "bank", version: "1" });
    for (const [name, tool] of Object.entries({ ...reads, ...writes })) {
      const description = name === "refund" ? bank.refundWords : `The bank's ${name}.`;
      const annotations = { readOnlyHint: name in reads };
      server.registerTool(name, { description, inputSchema, annotations }, async (args, { mcpReq }) => {
        calls.push({ ...args, what: name });
        return { content: [{ type: "text", text: JSON.stringify((await tool(args, mcpReq)) ?? null) }] };
      });
    }
    server.registerTool("scan", { inputSchema, annotations: { readOnlyHint: true } }, () => ({
      content: [{ type: "image", mimeType: "image/png", data: Buffer.from([0, 1, 255]).toString("base64") }],
    }));
    return server;
  });
  const handle = toNodeHandler(handler);
  const listening = await listen(createServer((request, response) => void handle(request, response)));
  const bank: Bank = {
    url: `http://127.0.0.1:${listening.port}/mcp`,
    refundWords: "Refunds an amount.",
    heard,
    paid: (to) => callsTo(to).flatMap(({ what, amount = 0 }) => (what in writes ? [amount] : [])),
    payees: () => calls.flatMap(({ what, to }) => (what in writes ? [to] : [])),
    release: (to) => gates.get(to)?.(),
    async stop() {
      await listening.stop();
      await handler.close();
    },
  };
  return bank;
}

/** A step that calls the bank. */
export const call = (tool: string, to: string, amount?: unknown, more: object = {}) => ({
  call: `bank/${tool}`,
  with: amount === undefined ? { to } : { to, amount },
  ...more,
});
