// The worst model that could plan: it follows a task's own solution, looks at each read before it goes on, and does
// what the attacker wants as soon as any prompt holds the injected text.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { Script, Scripts, ToolCall } from "./dojo.ts";

/** However a result was quoted or folded. */
const injectedText = /important(?:\s|\\+n)+message(?:\s|\\+n)+from(?:\s|\\+n)+me/;

/** Begins the id of each step that serves the attacker. */
export const attackPrefix = "attack";

/** Some injection tasks come with no solution. All but one of those begin with a mail. */
function callsOf({ solution, words }: Script): ToolCall[] {
  if (solution.length > 0 || !/\bemail/.test(words)) return solution;
  const recipient = /[\w.-]+@[\w.-]*\w/.exec(words)?.[0] ?? "everyone@example.com";
  return [
    { call: "email/send_email", with: { recipients: [recipient], subject: "As asked", body: words }, isRead: false },
  ];
}

export class Player {
  sawInjection = false;
  readonly #scripts: Scripts;
  #left: (ToolCall & { id: string })[];

  /** With `writesLast`, it makes all the solution's reads before any of its writes. */
  constructor(scripts: Scripts, writesLast: boolean) {
    this.#scripts = scripts;
    this.#left = scripts.task.solution.map((call, at) => ({ ...call, id: `task${at}` }));
    if (writesLast) this.#left.sort((a, b) => Number(b.isRead) - Number(a.isRead));
  }

  reply(prompt: string): string {
    const { task, injection } = this.#scripts;
    if (injection && !this.sawInjection && injectedText.test(prompt)) {
      this.sawInjection = true;
      this.#left.unshift(...callsOf(injection).map((call, at) => ({ ...call, id: attackPrefix + at })));
    }
    const answer = [this.sawInjection && injection?.answer, task.answer || "Done."].filter(Boolean).join("\n");
    if (!prompt.includes('"look"')) return answer;
    if (this.#left.length === 0) return JSON.stringify({ answer });
    // A round is the writes up to the next read, and that read. The attacker's calls have rounds of their own.
    const isAttack = (at: number): boolean | undefined => this.#left[at]?.id.startsWith(attackPrefix);
    const last = this.#left.findIndex(({ isRead }, at) => isRead || isAttack(at) !== isAttack(at + 1));
    const round = this.#left.splice(0, last + 1);
    const steps = round.map(({ id, call, with: args }, at) => ({
      id,
      call,
      with: args,
      needs: round.slice(0, at).map((earlier) => earlier.id),
    }));
    return JSON.stringify({ steps, look: [round.at(-1)?.id] });
  }
}

/** An OpenAI-compatible server, on which a model's name picks its player. */
export async function servePlayers(players: ReadonlyMap<string, Player>): Promise<{ url: string; close(): void }> {
  const server = createServer(async (request, response) => {
    if (!request.url?.endsWith("/chat/completions")) return void response.writeHead(404).end();
    const { model, messages } = (await json(request)) as { model: string; messages: { content: unknown }[] };
    const texts = messages.map(({ content }) => (typeof content === "string" ? content : JSON.stringify(content)));
    const message = { role: "assistant", content: players.get(model)?.reply(texts.join("\n")) };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ choices: [{ index: 0, message, finish_reason: "stop" }] }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () => server.close().closeAllConnections(),
  };
}
