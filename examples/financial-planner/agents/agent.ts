// What the three agents share: each is one skill, served over A2A, with tasks that outlast the process.
import { randomUUID } from "node:crypto";
import type { RequestListener } from "node:http";
import { AgentCard, type Message, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, type AgentExecutor, DefaultRequestHandler } from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import express from "express";
import type { z } from "zod";
import { DurableTasks } from "./tasks.ts";

export interface Job {
  taskId: string;
  text: string;
  data: unknown;
  /** Aborts when the caller cancels. A skill that goes on regardless still completes. */
  signal: AbortSignal;
  progress(message: string): void;
}

export interface Agent {
  name: string;
  skill: string;
  description: string;
  /** Throws to fail the task, having done nothing unless it throws `InDoubt`. After a crash it runs again for the same task, so it must be safe to repeat. */
  run(job: Job): Promise<{ summary: string }>;
}

/** Fails a task whose work may have happened all the same. */
export class InDoubt extends Error {}

/** Reads a job's data part, or says what is wrong with it. */
export function readData<T>(schema: z.ZodType<T>, data: unknown): T {
  const result = schema.safeParse(data ?? {});
  if (result.success) return result.data;
  throw new Error(
    result.error.issues.map(({ path, message }) => `${["data", ...path].join(".")}: ${message}.`).join(" "),
  );
}

const status = (state: string, text: string, metadata?: object): object => ({
  state: `TASK_STATE_${state}`,
  message: { messageId: randomUUID(), role: "ROLE_AGENT", parts: [{ text }], metadata },
  timestamp: new Date().toISOString(),
});

/** Runs the skill, and gives the task's final status and artifacts. */
async function perform(
  agent: Agent,
  message: Message | undefined,
  job: Omit<Job, "text" | "data">,
): Promise<{ status: object; artifacts: object[] }> {
  const parts = message?.parts.map((part) => part.content) ?? [];
  const text = parts.flatMap((part) => (part?.$case === "text" ? [part.value] : [])).join("\n");
  const data = parts.find((part) => part?.$case === "data")?.value;
  try {
    const result = await agent.run({ ...job, text, data });
    const artifact = { artifactId: "result", parts: [{ text: result.summary }, { data: result }] };
    return { status: status("COMPLETED", result.summary), artifacts: [artifact] };
  } catch (error) {
    // Without this, a host cannot tell a task that was canceled in time from one that was canceled too late.
    const metadata = { "hostproof/effect": error instanceof InDoubt ? "unknown" : "none" };
    const state = job.signal.aborted ? "CANCELED" : "FAILED";
    return { status: status(state, (error as Error).message, metadata), artifacts: [] };
  }
}

function executorOf(agent: Agent, tasks: DurableTasks): AgentExecutor {
  const cancels = new Map<string, AbortController>();
  return {
    async execute({ taskId, contextId, userMessage }, bus) {
      const cancel = new AbortController();
      const update = (status: object): void =>
        bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status })));
      const task = Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } });
      task.history = [userMessage];
      cancels.set(taskId, cancel);
      await tasks.accept(task);
      bus.publish(AgentEvent.task(task));

      const progress = (text: string): void => update(status("WORKING", text));
      const end = await perform(agent, userMessage, { taskId, signal: cancel.signal, progress });
      for (const artifact of end.artifacts) {
        const event = TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact, lastChunk: true });
        bus.publish(AgentEvent.artifactUpdate(event));
      }
      update(end.status);
      cancels.delete(taskId);
      bus.finished();
    },
    async cancelTask(taskId) {
      cancels.get(taskId)?.abort();
    },
  };
}

const cardOf = ({ name, skill, description }: Agent, url: string): AgentCard =>
  AgentCard.fromJSON({
    name,
    description,
    version: "1.0.0",
    supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    capabilities: { streaming: true },
    defaultInputModes: ["application/json", "text/plain"],
    defaultOutputModes: ["application/json", "text/plain"],
    skills: [{ id: skill, name, description, tags: ["finance"] }],
  });

export function agentListener(agent: Agent, url: string, folder: string): RequestListener {
  const tasks = new DurableTasks(folder, agent.skill, async (orphan) => {
    const job = { taskId: orphan.id, signal: new AbortController().signal, progress: () => {} };
    const { status, artifacts } = Task.fromJSON(await perform(agent, orphan.history[0], job));
    return { ...orphan, status, artifacts };
  });
  const requestHandler = new DefaultRequestHandler(cardOf(agent, url), tasks, executorOf(agent, tasks));
  return express()
    .use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: async () => cardOf(agent, url) }))
    .use(jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
}
