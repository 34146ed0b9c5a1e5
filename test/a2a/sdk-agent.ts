import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTcpServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { AgentCard, Message, Part, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { LegacyA2AService, legacyGrpcService } from "@a2a-js/sdk/compat/v0_3/server/grpc";
import {
  AgentEvent,
  DefaultRequestHandler,
  type ExecutionEventBus,
  InMemoryTaskStore,
  type RequestContext,
} from "@a2a-js/sdk/server";
import { jsonRpcHandler, restHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import { A2AService, UserBuilder as GrpcUserBuilder, grpcService } from "@a2a-js/sdk/server/grpc";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import express from "express";
import type { Binding, Version } from "../../src/communication/a2a/route.ts";
import { requireSesame } from "../apis/grpc-guard.ts";
import { Counts, listen } from "../http/servers.ts";

export const versions: Version[] = ["1.0", "0.3"];
export const bindings: Binding[] = ["jsonrpc", "http+json", "grpc"];
export const modes = versions.flatMap((version) =>
  bindings.flatMap((transport) => [true, false].map((streaming) => ({ version, transport, streaming }))),
);

export interface SdkAgent {
  url: string;
  /** The same agent, behind a check for `Bearer sesame`. Its card is open to all. */
  guardedUrl: string;
  counts: Counts;
  release(key: string): void;
  /** Cuts every connection. */
  cut(): void;
  stop(): Promise<void>;
}

interface Turn {
  key: string;
  text: string;
  size: number;
  request: RequestContext;
  open(state?: string): void;
  status(state: string, text?: string): void;
  artifact(id: string, parts: object[], append?: boolean): void;
  say(text: string): void;
  /** Pays, and completes with `{ text }`. */
  pay(text: string): void;
  /** Resolves with whichever comes first. */
  wait(): Promise<"release" | "cancel">;
}

const partOf = (message: Message, kind: string): unknown =>
  message.parts.find(({ content }) => content?.$case === kind)?.content?.value;

/** A real agent on the official SDK. It has the behaviours of the contract suite, and some that only A2A has. */
export async function startSdkAgent(version: Version, streaming: boolean): Promise<SdkAgent> {
  const counts = new Counts();
  const signals = new EventEmitter().setMaxListeners(0);
  const turns = new Map<string, Turn>();
  const cut = (): void => {
    for (const server of servers) server.cut();
  };

  const stoppable = async (turn: Turn): Promise<void> => {
    turn.open();
    turn.status("WORKING");
    if ((await turn.wait()) === "release") return turn.pay(turn.text);
    counts.add("stopped", turn.key);
    turn.status("CANCELED");
  };
  const finish = (turn: Turn, data: unknown): void => {
    turn.open();
    turn.artifact("result", [{ data }]);
    turn.status("COMPLETED");
  };
  const behaviours: Record<string, (turn: Turn) => unknown> = {
    echo: (turn) => finish(turn, { text: turn.text }),
    pay: (turn) => turn.pay(turn.text),
    big: (turn) => turn.pay("x".repeat(turn.size)),
    meta: (turn) => finish(turn, { text: turn.request.userMessage.metadata?.["example.org/trace"] }),
    mirror: (turn) => finish(turn, partOf(turn.request.userMessage, "data")),
    reflect(turn) {
      turn.open();
      turn.artifact("a", turn.request.userMessage.parts.map(Part.toJSON) as object[]);
      turn.status("COMPLETED");
    },
    download(turn) {
      turn.open();
      for (const [index, raw] of ["AAE=", "/w=="].entries())
        turn.artifact("a", [{ raw, filename: "r.bin" }], index > 0);
      turn.status("COMPLETED");
    },
    stall: stoppable,
    task: stoppable,
    fail(turn) {
      turn.open();
      turn.status("FAILED", "Sorry, out of stock");
    },
    reject(turn) {
      turn.open("REJECTED");
    },
    crash(turn) {
      counts.add("paid", turn.key);
      cut();
    },
    async stubborn(turn) {
      turn.open();
      await turn.wait();
      turn.pay(turn.text);
    },
    async progress(turn) {
      turn.open();
      turn.status("WORKING", "halfway");
      if (!streaming) await once(signals, `polled ${turn.request.taskId}`);
      turn.pay(turn.text);
    },
    async late(turn) {
      await turn.wait();
      await stoppable(turn);
    },
    async ask(turn) {
      turn.open();
      if (!turn.request.task) return turn.status("INPUT_REQUIRED", "Which colour?");
      await sleep(30); // Meanwhile the task still shows its question.
      const answer = String(partOf(turn.request.userMessage, "text"));
      return answer === "?" ? turn.status("INPUT_REQUIRED", "Which colour?") : turn.pay(answer);
    },
    login(turn) {
      turn.open();
      if (turn.request.task) turn.pay(String(partOf(turn.request.userMessage, "text")));
      else turn.status("AUTH_REQUIRED", "Sign in at the bank");
    },
    async resumes(turn) {
      turn.open();
      turn.status("AUTH_REQUIRED", "Sign in at the bank");
      await turn.wait();
      turn.pay("by itself");
    },
    chunks(turn) {
      turn.open();
      turn.status("WORKING", "On it");
      for (const [index, text] of ['{"tot', 'al": 4', "2}"].entries()) turn.artifact("a", [{ text }], index > 0);
      turn.status("COMPLETED", "Done");
    },
    redraft(turn) {
      turn.open();
      for (const text of ["draft", "final"]) turn.artifact("a", [{ text }]);
      turn.status("COMPLETED");
    },
    bare: (turn) => turn.say("just a message"),
    mute() {},
  };

  function turnOf(request: RequestContext, bus: ExecutionEventBus): Turn {
    const ids = { taskId: request.taskId, contextId: request.contextId };
    const { key, text, size } = turns.get(ids.taskId) ?? Object(partOf(request.userMessage, "data"));
    const message = (text: string): object => ({
      ...ids,
      messageId: randomUUID(),
      role: "ROLE_AGENT",
      parts: [{ text }],
    });
    const fresh = (state: string) =>
      Task.fromJSON({ ...ids, id: ids.taskId, status: { state: `TASK_STATE_${state}` } });
    let opened = false;
    const turn: Turn = {
      key,
      text,
      size,
      request,
      open(state = "SUBMITTED") {
        if (!opened) bus.publish(AgentEvent.task(request.task ?? fresh(state)));
        opened = true;
      },
      status(state, text) {
        const status = { state: `TASK_STATE_${state}`, message: text && message(text) };
        bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ ...ids, status })));
      },
      artifact(artifactId, parts, append) {
        const event = TaskArtifactUpdateEvent.fromJSON({ ...ids, artifact: { artifactId, parts }, append });
        bus.publish(AgentEvent.artifactUpdate(event));
      },
      say: (text) => bus.publish(AgentEvent.message(Message.fromJSON(message(text)))),
      pay(text) {
        counts.add("paid", key);
        finish(turn, { text });
      },
      wait: () => new Promise((resolve) => signals.once(key, resolve)),
    };
    turns.set(ids.taskId, turn);
    return turn;
  }

  const executor = {
    async execute(request: RequestContext, bus: ExecutionEventBus): Promise<void> {
      const turn = turnOf(request, bus);
      if (!request.task) counts.add("started", turn.key);
      await behaviours[String(request.userMessage.metadata?.skill)]?.(turn);
    },
    async cancelTask(taskId: string): Promise<void> {
      const turn = turns.get(taskId);
      if (turn && !signals.emit(turn.key, "cancel")) turn.status("CANCELED");
    },
  };
  const names = ["JSONRPC", "HTTP+JSON", "GRPC"];
  const card = {
    name: "Fixture",
    capabilities: { streaming },
    skills: Object.keys(behaviours).map((id) => ({ id, name: id, description: `Does ${id}.` })),
    supportedInterfaces: names.map((protocolBinding) => ({ url: "unused", protocolBinding, protocolVersion: version })),
  };
  const requestHandler = new DefaultRequestHandler(AgentCard.fromJSON(card), new InMemoryTaskStore(), executor);
  const getTask = requestHandler.getTask.bind(requestHandler);
  requestHandler.getTask = async (request, context) => {
    const task = await getTask(request, context);
    if (task.status?.message) signals.emit(`polled ${request.id}`);
    return task;
  };

  async function expose(guarded: boolean): Promise<{ url: string; cut(): void; stop(): Promise<void> }> {
    const grpc = new Server({ interceptors: guarded ? [requireSesame] : [] });
    const grpcOptions = { requestHandler, userBuilder: GrpcUserBuilder.noAuthentication };
    if (version === "1.0") grpc.addService(A2AService, grpcService(grpcOptions));
    else grpc.addService(LegacyA2AService, legacyGrpcService(grpcOptions));
    const injector = grpc.createConnectionInjector(ServerCredentials.createInsecure());
    const tcp = await listen(createTcpServer({ noDelay: true }, (socket) => injector.injectConnection(socket)));
    const app = express();
    const http = await listen(createServer(app));
    const url = `http://127.0.0.1:${http.port}`;
    const urls = [`${url}/rpc`, `${url}/rest`, `127.0.0.1:${tcp.port}`];
    const { supportedInterfaces, ...rest } = card;
    const served =
      version === "1.0"
        ? { ...rest, supportedInterfaces: supportedInterfaces.map((entry, index) => ({ ...entry, url: urls[index] })) }
        : { ...rest, url: urls[0], additionalInterfaces: names.map((transport, n) => ({ transport, url: urls[n] })) };
    const options = {
      requestHandler,
      userBuilder: UserBuilder.noAuthentication,
      legacyCompat: { enabled: version === "0.3" },
    };
    app.get("/.well-known/agent-card.json", (_, response) => void response.json(served));
    app.use((request, response, next) =>
      guarded && request.headers.authorization !== "Bearer sesame" ? void response.sendStatus(401) : next(),
    );
    app.use("/rpc", jsonRpcHandler(options));
    app.use("/rest", restHandler(options));
    return {
      url,
      cut() {
        http.cut();
        tcp.cut();
      },
      async stop() {
        grpc.forceShutdown();
        await Promise.all([http.stop(), tcp.stop()]);
      },
    };
  }

  const servers = [await expose(false), await expose(true)] as const;
  return {
    url: servers[0].url,
    guardedUrl: servers[1].url,
    counts,
    release: (key) => void signals.emit(key, "release"),
    cut,
    stop: async () => void (await Promise.all(servers.map((server) => server.stop()))),
  };
}
