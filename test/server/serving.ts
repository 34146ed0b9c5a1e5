// Starts `hostproof serve` as its own process, and calls it as a client would.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Project, project, type Started, until } from "../support/cli.ts";

export const tokens = { local: "local-token-1", ann: "ann-token-1", bob: "bob-token-1", cy: "cy-token-1" };
export type User = keyof typeof tokens;

const deskFile = fileURLToPath(new URL("fixtures/desk.mjs", import.meta.url));

/** Ann and Bob may use the desk, and Cy only its echo. Ann approves Bob's payments over 100. */
export const office = {
  name: "office",
  mcpServers: { desk: { command: process.execPath, args: [deskFile] } },
  playbooks: ["playbooks"],
  users: {
    ann: { token: tokens.ann, scopes: ["desk/*"] },
    bob: { token: tokens.bob, scopes: ["desk/*"] },
    cy: { token: tokens.cy, scopes: ["desk/echo"] },
  },
  policy: [{ name: "large payments", call: "desk/pay", approve: { if: "args.amount > 100", by: ["ann"] } }],
};

const payPlaybook = {
  description: "Look up the rates, pay an amount and note it",
  phrases: ["pay {amount}", "pay"],
  inputs: { amount: { type: "number", ask: "How much?" } },
  steps: {
    rates: { call: "desk/rates" },
    pay: { call: "desk/pay", needs: ["rates"], with: { amount: "${{ inputs.amount }}", to: "ACME Ltd" } },
    note: { call: "desk/echo", with: { paid: "${{ steps.pay.output.paid }}" } },
  },
  output: "Paid ${{ steps.note.output.paid }}.",
};

export interface Office extends Project {
  /** The amounts that the desk was asked to pay. */
  paid(): number[];
}

export function officeProject(config: object = {}, finished?: Parameters<typeof project>[1]): Office {
  const made = project({ "hostproof.yaml": { ...office, ...config }, "playbooks/pay.yaml": payPlaybook }, finished);
  const paid = () =>
    existsSync(join(made.dir, "desk.log")) ? made.read("desk.log").trim().split("\n").map(Number) : [];
  return { ...made, paid };
}

// biome-ignore lint/suspicious/noExplicitAny: tests look into documents of many shapes.
type Document = any;

export interface Reply {
  status: number;
  headers: Headers;
  body: Document;
  /** Of the first problem. */
  code?: string;
}

export interface Client {
  raw(path: string, init?: RequestInit): Promise<Response>;
  get(path: string, headers?: Record<string, string>): Promise<Reply>;
  /** Text is sent as it is. */
  post(path: string, body?: unknown, headers?: Record<string, string>): Promise<Reply>;
  /** Starts a run, and gives its id. */
  start(body: object): Promise<string>;
  /** Polls until the run has this status. */
  reaches(run: string, status: string): Promise<Document>;
}

export function clientOf(url: string, token: string | undefined): Client {
  const raw: Client["raw"] = (path, init) =>
    fetch(url + path, { ...init, headers: { ...(token && { Authorization: `Bearer ${token}` }), ...init?.headers } });
  const call = async (path: string, init: RequestInit): Promise<Reply> => {
    const response = await raw(path, init);
    const isJson = response.headers.get("Content-Type")?.includes("json");
    const body = isJson ? await response.json() : await response.text();
    return { status: response.status, headers: response.headers, body, code: body.problems?.[0]?.code };
  };
  const get: Client["get"] = (path, headers) => call(path, { headers });
  const post: Client["post"] = (path, body, headers) =>
    call(path, { method: "POST", headers, body: typeof body === "string" ? body : JSON.stringify(body) });
  return {
    raw,
    get,
    post,
    async start(asked) {
      const { status, body } = await post("/api/runs", asked);
      if (status !== 202) throw new Error(`${status}: ${JSON.stringify(body)}`);
      return body.run;
    },
    reaches(run, status) {
      let last: Document;
      const probe = async () => {
        last = (await get(`/api/runs/${run}`)).body;
        return last.status === status && last;
      };
      return until(probe, () => `${status} in ${JSON.stringify(last).slice(0, 3000)}`);
    },
  };
}

export type Serving = Record<User | "nobody", Client> & { url: string; process: Started };

/** Waits for as long as the process lives, since on a loaded machine a start can take minutes. */
export function announced({ child, done }: Started, pattern: RegExp): Promise<RegExpExecArray> {
  return new Promise((resolve, reject) => {
    let seen = "";
    child.stdout?.on("data", (text) => {
      seen += text;
      const found = pattern.exec(seen);
      if (found) resolve(found);
    });
    done.then(({ stderr }) => reject(new Error(`It ended before it printed ${pattern}:\n${stderr}`)), reject);
  });
}

export async function serve(where: Project, args: string[] = []): Promise<Serving> {
  const started = where.start(["serve", "--port", "0", ...args], { env: { HOSTPROOF_TOKEN: tokens.local } });
  const [, url = ""] = await announced(started, /serving at (http\S+)\n/);
  const clients = Object.entries({ ...tokens, nobody: undefined }).map(([user, token]) => [user, clientOf(url, token)]);
  return { url, process: started, ...Object.fromEntries(clients) };
}

/** The messages of an event stream, as they come. */
export async function* eventsOf(response: Response): AsyncGenerator<{ id?: string; event?: string; data: Document }> {
  let rest = "";
  for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
    const blocks = (rest + text).split("\n\n");
    rest = blocks.pop() ?? "";
    for (const block of blocks.filter((block) => !block.startsWith(":"))) {
      const fields = Object.fromEntries([...block.matchAll(/^(\w+): (.*)$/gm)].map(([, name, value]) => [name, value]));
      yield { ...fields, data: JSON.parse(fields.data) };
    }
  }
}

export async function collect<T>(source: AsyncIterable<T>, isLast = (_item: T) => false): Promise<T[]> {
  const items: T[] = [];
  for await (const item of source) {
    items.push(item);
    if (isLast(item)) break;
  }
  return items;
}

export const step = (call: string, args: object = {}) => ({ plan: { steps: { only: { call, with: args } } } });
