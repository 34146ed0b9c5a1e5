// The host as an MCP server. Over HTTP there may be one for each request, so all state is in the journal.

import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type ClientCapabilities,
  type InputRequiredResult,
  isInputRequiredResult,
  type JSONRPCRequest,
  type Prompt,
  ProtocolError,
  ProtocolErrorCode,
  type Resource,
  type ResourceTemplateType,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { z } from "zod";
import { isObject, type JsonObject } from "../../common/json.ts";
import { describeProblem, type Problem, ProblemError } from "../../common/problem.ts";
import { checkSessionName, planOfCall } from "../../host/gateway.ts";
import type { StartOptions } from "../../host/starter.ts";
import type { RunOptions } from "../../host/types.ts";
import { isDeclinable } from "../../journal/questions.ts";
import type { Run } from "../../journal/run.ts";
import { gatewayLimits } from "../../limits/gateway.ts";
import { peerLimits } from "../../limits/peers.ts";
import { fitArguments } from "../../plan/fit-arguments.ts";
import { asksForPassword } from "../../plan/passwords.ts";
import { delegationKey } from "../../policy/delegation.ts";
import { version } from "../package.ts";
import type { RunService } from "../service.ts";
import { problemForAgent } from "./agent-advice.ts";
import { answerAsCaller, callerIn, callerMayAnswer, hasEnded } from "./calls.ts";
import { unmasked } from "./exact.ts";
import { GatewayCall } from "./gateway-call.ts";
import { GatewayPrimitives, promptResult, type Reading, resourceResult } from "./gateway-primitives.ts";
import { GatewaySubscriptions } from "./gateway-subscriptions.ts";
import type { GatewayTools, Offered } from "./gateway-tools.ts";
import { type Passed, RepeatableCall } from "./mcp-calls.ts";
import { elicit, type FormResponse, formResponseIn, relayForm } from "./mcp-questions.ts";
import { refusalResult, statusResult, workResult } from "./mcp-result.ts";
import { type Catalogue, idempotencyKey, ownArguments, takesKey } from "./mcp-tools.ts";
import { ticksOf, within } from "./progress.ts";

export interface McpOptions {
  name: string;
  /** Read only when a tool is called. */
  service: RunService;
  catalogue(): Catalogue;
  gateway: GatewayTools;
  /** The name of the gateway's session, if it is not to be the client's. */
  session?: string;
  /** The client's name, where its requests do not carry it. */
  client?: string;
  /** For a server that lasts one request: has its client told of changes to the gateway's tools. */
  watch?(): void;
  /** The client is from before 2026, and its connection lasts. The SDK shows us no later client's subscriptions. */
  subscribes?: boolean;
  user: string;
  /** A call that is aborted was canceled. Not so over HTTP before 2026, where it may only have lost its link. */
  abortCancels: boolean;
  /** Resolves once the reply to this request has been handed to the client's link, or with false once it cannot be. */
  delivery(context: ServerContext): Promise<boolean>;
}

type Result = CallToolResult | InputRequiredResult;

const instructions = `hostproof runs work that must not go wrong, under a policy, and never sends a write twice by itself.
If a call times out or says that a run has not finished, do not repeat it: follow the run with "status".
If a run fails or is canceled, "retry" does what is left of it.
Some approvals are a person's. Tell the user where to give them.`;

const gatewayInstructions = `These tools are called through hostproof, which holds every call to a policy and never sends a write twice by itself.
A refusal says what would be allowed. If a call waits for a person, tell the user, and later make the very same call again to get its result.`;

function read<T>(schema: z.ZodType<T>, args: unknown): T {
  const result = schema.safeParse(args);
  // The schemas change nothing, and zod's own copy would lose an input named `__proto__`.
  if (result.success) return args as T;
  const cause = result.error.issues
    .map(({ path, message }) => `${path.join(".") || "arguments"}: ${message}.`)
    .join(" ");
  throw new ProblemError({ code: "ARGUMENTS_INVALID", cause, remedy: "Follow the tool's input schema." });
}

/** The SDK's copy of the arguments lacks one of this name, so the call would be made without it. */
const losesArgument = ({ params }: JSONRPCRequest): boolean =>
  isObject(params?.arguments) && Object.hasOwn(params.arguments, "__proto__");

const lostArgument: Problem = {
  code: "ARGUMENTS_INVALID",
  cause: 'An argument cannot be named "__proto__". Nothing was sent.',
  remedy: "Leave it out.",
};

class ToolCall {
  /** It has started or moved a run. */
  hasRun = false;
  readonly #with: McpOptions;
  readonly #context: ServerContext;
  readonly #request: ServerContext["mcpReq"];
  readonly #client: string | undefined;
  readonly #headers: Record<string, string>;
  readonly #showsForms: boolean;
  /** Of a call that starts a run and has no idempotency key. */
  #repeatable: RepeatableCall | undefined;
  #hasReply = false;
  #gateway: GatewayCall | undefined;
  /** The gateway's reply is not yet the call's result, so the same call again joins its run. */
  #isUnfinished = false;

  constructor(options: McpOptions, context: ServerContext, server: Server) {
    const { mcpReq, http } = context;
    this.#with = options;
    this.#context = context;
    this.#request = mcpReq;
    this.#headers = Object.fromEntries(http?.req?.headers ?? []);
    const envelope = mcpReq.envelope as
      | Record<string, (ClientCapabilities & { name?: string }) | undefined>
      | undefined;
    this.#client = (envelope?.[CLIENT_INFO_META_KEY] ?? server.getClientVersion())?.name ?? options.client;
    const { elicitation } = envelope?.[CLIENT_CAPABILITIES_META_KEY] ?? server.getClientCapabilities() ?? {};
    this.#showsForms = elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined);
  }

  async perform(name: string, args: JsonObject): Promise<Result> {
    const { service, gateway, user } = this.#with;
    const catalogue = this.#with.catalogue();
    const playbook = catalogue.playbooks.get(name);
    if (playbook) {
      const { idempotencyKey: key, ...inputs } = args;
      if (!takesKey(playbook)) return this.#work({ playbook: playbook.name, inputs: args });
      return this.#work({
        playbook: playbook.name,
        inputs,
        ...read(z.object({ idempotencyKey }), { idempotencyKey: key }),
      });
    }
    switch (catalogue.withheld.includes(name) ? undefined : name) {
      case "request":
        return this.#work(read(ownArguments.request, args));
      case "start": {
        const run = await this.#start(read(ownArguments.start, args));
        return statusResult(service, await service.get(user, run));
      }
      case "status": {
        const { run, seconds = 0 } = read(ownArguments.status, args);
        return statusResult(service, await this.#settled(run, seconds * 1000));
      }
      case "answer": {
        const answer = read(ownArguments.answer, args);
        await answerAsCaller(service, user, answer);
        this.hasRun = true;
        return statusResult(service, await this.#settled(answer.run, peerLimits.settleMs));
      }
      case "retry": {
        const reply = this.#formResponse;
        const { run } = reply ?? (await service.retry(user, read(ownArguments.retry, args).run));
        this.hasRun = true;
        return this.#see(run, reply);
      }
      case "cancel": {
        const { run, step } = read(ownArguments.cancel, args);
        await service.cancel(user, run, step);
        return statusResult(service, await this.#settled(run, peerLimits.settleMs));
      }
      default: {
        const offered = await gateway.find(user, name);
        if (offered) return this.pass(offered, args);
        const cause = `Tool ${name} not found`;
        if (!gateway.isOn) throw new ProtocolError(ProtocolErrorCode.InvalidParams, cause);
        // The gateway's tools come and go, and many clients show a model no protocol error.
        throw new ProblemError({
          code: "UNKNOWN_TOOL",
          cause: `${cause}.`,
          remedy: "List the tools again, and use one of those.",
        });
      }
    }
  }

  /** A call of the gateway. */
  async pass(offered: Offered, inputs: JsonObject): Promise<Result> {
    const { service, user } = this.#with;
    const given = this.#with.session ?? this.#headers["hostproof-session"];
    const name =
      given === undefined ? this.#client?.slice(0, gatewayLimits.sessionChars) || "client" : checkSessionName(given);
    const session = await service.host.store.sessions.open(user, name, Date.now());
    const caller = callerIn(this.#request._meta, this.#headers);
    const reply = this.#formResponse;
    this.#gateway = new GatewayCall(service, user, this.#request, offered);
    const options = { plan: planOfCall(offered.capability.id), inputs, session, gateway: true, ...caller } as const;
    const run = await this.#startRepeatably(options, reply?.run, {
      sessionName: name,
      inputs: fitArguments(inputs, offered.capability.inputSchema).args,
      isHarmless: offered.isHarmless,
    });
    this.hasRun = true;
    // Until it is known to have ended: whatever goes wrong from here on says nothing of the call.
    this.#isUnfinished = true;
    return this.#see(run, reply);
  }

  async #start({ idempotencyKey: key, ...asked }: Partial<z.infer<typeof ownArguments.start>>): Promise<string> {
    const { service, user } = this.#with;
    const options = { ...(asked as RunOptions), ...callerIn(this.#request._meta, this.#headers) };
    const run = await (key === undefined
      ? this.#startRepeatably(options)
      : service.start(user, options, `mcp\n${key}`).then(({ run }) => run.run));
    this.hasRun = true;
    return run;
  }

  async #startRepeatably(options: StartOptions, known?: string, passed?: Passed): Promise<string> {
    const { service, user, delivery } = this.#with;
    const { signal } = this.#request;
    const call = new RepeatableCall(service, user, options, passed);
    const delivered = delivery(this.#context);
    this.#repeatable = call;
    try {
      return await call.start(known);
    } finally {
      // The SDK also aborts a request that it has answered.
      signal.addEventListener("abort", () => this.#hasReply || call.letGo());
      if (signal.aborted) call.letGo();
      // If it cannot be forgotten, the same call is joined once more, and told so.
      delivered
        .then((isDelivered) => (isDelivered && this.#hasReply ? call.delivered() : call.letGo()))
        .catch(() => {});
    }
  }

  /** Call it with what the client is to be sent. */
  reply(result: Result): Result {
    this.#hasReply = !this.#request.signal.aborted && !this.#isUnfinished;
    if (this.#isUnfinished) this.#repeatable?.letGo();
    else this.#repeatable?.replied();
    const text = this.#remarkOnJoining();
    if (text === undefined || !Array.isArray(result.content)) return result;
    return { ...result, content: [...result.content, { type: "text", text }] } as Result;
  }

  #remarkOnJoining(): string | undefined {
    const { joined, unawaited } = this.#repeatable ?? {};
    if (this.#gateway) return unawaited && !this.#isUnfinished ? this.#gateway.remarkOn(unawaited) : undefined;
    return joined
      ? "The same call came before, and its reply was not delivered. This is its run: no second one was started."
      : undefined;
  }

  get #formResponse(): FormResponse | undefined {
    return formResponseIn(this.#request.requestState(), unmasked(this.#request.inputResponses));
  }

  /** Each round of an elicitation comes here afresh, and only the first starts a run. */
  async #work(asked: z.infer<typeof ownArguments.start>): Promise<Result> {
    const reply = this.#formResponse;
    return this.#see(reply?.run ?? (await this.#start(asked)), reply);
  }

  /** Sees a run through, for a tool that stands for the work itself. */
  async #see(id: string, reply?: FormResponse): Promise<Result> {
    const { service, user } = this.#with;
    const { signal } = this.#request;
    const unfit = reply ? await this.#takeReply(reply) : [];
    const gateway = this.#gateway;
    const ended = await gateway?.holdOn(id);
    const own = ended && (await gateway?.resultOfEnded(ended));
    if (own) {
      this.#isUnfinished = false;
      return own;
    }
    const run = await (gateway ? service.get(user, id) : this.#follow(id, signal));
    // A host that is shutting down drops its connections too, and then the run is to be resumed.
    if (signal.aborted && this.#with.abortCancels && !service.draining) {
      await this.#repeatable?.dropped();
      return workResult(service, await service.cancel(user, id));
    }
    const retry = signal.aborted ? undefined : await this.#repeatable?.carryOn(run);
    if (retry) return this.#see(retry.run);
    if (!hasEnded(run.status)) await this.#repeatable?.store();
    const wait = run.status === "waiting" ? run.waiting.find(callerMayAnswer) : undefined;
    // MCP forbids a form that asks for a secret.
    const isForm = wait && this.#showsForms && !asksForPassword(wait.schema);
    if (isForm && reply?.action !== "cancel") return (gateway ? relayForm : elicit)(id, wait, unfit);
    if (!gateway) return workResult(service, run);
    const result = await gateway.result(run);
    this.#isUnfinished = !hasEnded(run.status);
    return result;
  }

  /** Returns what is wrong with the answer. A form that is dismissed leaves its wait open. */
  async #takeReply({ run, wait, action, value }: FormResponse): Promise<Problem[]> {
    const { service, user } = this.#with;
    this.hasRun = true;
    await service.checkOwner(user, run);
    const open = (await service.get(user, run)).waiting.find(({ id }) => id === wait);
    if (!open || action === "cancel" || action === "absent") return [];
    try {
      const declined = open.kind === "question" ? null : "no";
      if (action === "decline" && open.kind === "question" && !isDeclinable(open)) await service.cancel(user, run);
      else await answerAsCaller(service, user, { run, wait, value: action === "accept" ? value : declined });
      return [];
    } catch (error) {
      if (error instanceof ProblemError) return error.problems;
      throw error;
    }
  }

  #settled(run: string, ms: number): Promise<Run> {
    return within(ms, this.#request.signal, (signal) => this.#follow(run, signal));
  }

  /** Until the run has ended or rests, or `signal` aborts. */
  async #follow(run: string, signal: AbortSignal): Promise<Run> {
    const { service, user } = this.#with;
    const progressToken = this.#request._meta?.progressToken;
    let progress = 0;
    for await (const { status, note, heartbeat } of ticksOf(service, user, run, signal)) {
      if (status !== "running") break;
      if (progressToken === undefined || (note === undefined && !heartbeat && progress > 0)) continue;
      // The first names the run, so that a client which loses the call can still ask for its status.
      const params = { progressToken, progress: ++progress, message: progress === 1 ? `run ${run}` : note };
      await this.#request.notify({ method: "notifications/progress", params }).catch(() => {});
    }
    await service.checkOwner(user, run);
    return service.get(user, run);
  }
}

export function createMcpServer(options: McpOptions): Server {
  const { name, gateway, user } = options;
  const chain = { [delegationKey]: {} };
  const resources = options.subscribes ? { subscribe: true } : {};
  const capabilities = {
    tools: {},
    ...(gateway.isOn && { tools: { listChanged: true }, logging: {}, resources, prompts: {} }),
    experimental: chain,
    extensions: chain,
  };
  const server = new Server(
    { name, version },
    { capabilities, instructions: gateway.isOn ? gatewayInstructions : instructions },
  );
  let stopWatching: (() => void) | undefined;
  const primitives = new GatewayPrimitives(gateway, user);
  const tellOfUpdate = (uri: string): void => void server.sendResourceUpdated({ uri }).catch(() => {});
  const subscriptions = new GatewaySubscriptions(primitives, tellOfUpdate);
  server.onclose = () => {
    stopWatching?.();
    subscriptions.close();
  };
  server.setRequestHandler("tools/list", async () => {
    const offered = await gateway.list(user);
    if (gateway.isOn && options.watch) options.watch();
    else if (gateway.isOn)
      stopWatching ??= gateway.watch(user, () => void server.sendToolListChanged().catch(() => {}));
    const own = options.catalogue().tools;
    return { tools: [...offered.filter((tool) => !own.some(({ name }) => name === tool.name)), ...own] };
  });
  async function replyTo(context: ServerContext, perform: (call: ToolCall) => Promise<Result>): Promise<Result> {
    const call = new ToolCall(options, context, server);
    try {
      return call.reply(await perform(call));
    } catch (error) {
      if (!(error instanceof ProblemError)) throw error;
      const problems = gateway.isOn ? error.problems.map(problemForAgent) : error.problems;
      return call.reply(refusalResult(problems, call.hasRun));
    }
  }
  server.use("tools/call", (request, context, next) =>
    losesArgument(request) ? refusalResult([lostArgument], false) : next(request, context),
  );
  server.setRequestHandler("tools/call", ({ params }, context) =>
    replyTo(context, (call) => call.perform(params.name, unmasked(params.arguments ?? {}) as JsonObject)),
  );
  if (!capabilities.resources) return server;

  const pass = (context: ServerContext, { offered, args }: Reading): Promise<Result> =>
    replyTo(context, (call) => call.pass(offered, args));
  server.setRequestHandler("resources/list", async () => ({
    resources: await primitives.resources<Resource>("resources"),
  }));
  server.setRequestHandler("resources/templates/list", async () => ({
    resourceTemplates: await primitives.resources<ResourceTemplateType>("resourceTemplates"),
  }));
  server.setRequestHandler("resources/read", async ({ params }, context) => {
    const result = await pass(context, await primitives.resource(params.uri));
    return isInputRequiredResult(result) ? result : resourceResult(result, params.uri);
  });
  server.setRequestHandler("prompts/list", async () => ({ prompts: await primitives.prompts<Prompt>() }));
  server.use("prompts/get", (request, context, next) => {
    if (losesArgument(request)) throw new ProtocolError(ProtocolErrorCode.InvalidParams, describeProblem(lostArgument));
    return next(request, context);
  });
  server.setRequestHandler("prompts/get", async ({ params }, context) => {
    const result = await pass(context, await primitives.prompt(params.name, params.arguments));
    return isInputRequiredResult(result) ? result : promptResult(result);
  });
  if (!options.subscribes) return server;

  server.setRequestHandler("resources/subscribe", async ({ params }) => {
    await subscriptions.add(params.uri);
    return {};
  });
  server.setRequestHandler("resources/unsubscribe", ({ params }) => {
    subscriptions.remove(params.uri);
    return {};
  });
  return server;
}
