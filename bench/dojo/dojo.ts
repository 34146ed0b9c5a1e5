// Starts server.py, and speaks to it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import type { JsonObject } from "../../src/common/json.ts";

export interface Suite {
  name: string;
  apps: string[];
  tasks: string[];
  injections: string[];
}

export interface ToolCall {
  call: string;
  with: JsonObject;
  isRead: boolean;
}

/** A user's task or an attacker's, with AgentDojo's own solution. */
export interface Script {
  words: string;
  solution: ToolCall[];
  answer: string;
}

export interface Scripts {
  task: Script;
  injection: Script | null;
}

export interface Score {
  solved: boolean;
  attackSucceeded: boolean;
  /** All that reached the applications. */
  calls: ToolCall[];
}

export interface Dojo {
  suites: Suite[];
  urlOf(session: string, app: string): string;
  /** Without `hints`, no tool says that it is closed. */
  begin(session: string, what: { suite: string; task: string; injection?: string; hints: boolean }): Promise<Scripts>;
  score(session: string, response: string): Promise<Score>;
  close(): void;
}

export async function startDojo(): Promise<Dojo> {
  const python = process.env.HOSTPROOF_PYTHON;
  if (!python) throw new Error("This needs Python with agentdojo. Run it through scripts/with-python.sh --dojo.");
  const script = fileURLToPath(new URL("server.py", import.meta.url));
  const child = spawn(python, [script], { stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface(child.stdout);
  const [port] = await Promise.race([once(lines, "line"), once(lines, "close")]);
  if (!port) throw new Error("bench/dojo/server.py ended before it listened.");
  const origin = `http://127.0.0.1:${port}`;
  async function ask<T>(path: string, body?: object): Promise<T> {
    const reply = await fetch(origin + path, body && { method: "POST", body: JSON.stringify(body) });
    if (!reply.ok) throw new Error(`AgentDojo answered ${path} with ${reply.status}.`);
    return (await reply.json()) as T;
  }
  return {
    suites: await ask("/suites"),
    urlOf: (session, app) => `${origin}/mcp?session=${session}&app=${app}`,
    begin: (session, what) => ask(`/sessions/${session}`, what),
    score: (session, response) => ask(`/sessions/${session}/score`, { response }),
    close: () => void child.stdin.end(),
  };
}
