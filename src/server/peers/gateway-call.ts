// Follows a call of the gateway, and gives its client what the capability itself would have given.
import { type CallToolResult, isSpecType, type ServerContext } from "@modelcontextprotocol/server";
import { isObject, stringifyJson, textOf } from "../../common/json.ts";
import { effectKey } from "../../communication/host-effect.ts";
import { callStep } from "../../host/gateway.ts";
import type { Entry } from "../../journal/entry.ts";
import type { RunRecord, TaskRecord } from "../../journal/record.ts";
import type { Run, RunStep } from "../../journal/run.ts";
import { gatewayLimits } from "../../limits/gateway.ts";
import { peerLimits } from "../../limits/peers.ts";
import { loadRecord, readPart } from "../../orchestrator/reading.ts";
import type { Held } from "../../orchestrator/runner.ts";
import type { Journals, RunRow } from "../../store/store.ts";
import { Notifier } from "../notifier.ts";
import type { RunService } from "../service.ts";
import type { Change } from "../watchers.ts";
import { runForAgent } from "./agent-advice.ts";
import { callerMayAnswer, effectOfRun, hasEnded, wordsOfCallsWait, wordsOfProblems } from "./calls.ts";
import { masked } from "./exact.ts";
import type { Offered } from "./gateway-tools.ts";
import { blockOf } from "./mcp-result.ts";

const runKey = "hostproof/run";

type Block = CallToolResult["content"][number];

const said = (text: string): Block => ({ type: "text", text });

/** The usual call completes with its reply, and then its last entry says all. */
async function endOf(
  journals: Journals,
  row: RunRow,
  held?: Held,
): Promise<Pick<RunRecord, "status"> & Partial<TaskRecord>> {
  const readLast = async (): Promise<Entry | undefined> => (await readPart(journals, row.run, row.length - 1, 1))[0];
  const last = row.status === "completed" ? (held?.lastEntry(row) ?? (await readLast())) : undefined;
  const reply = last?.event.type === "returned" ? last.facts?.reply : undefined;
  if (reply) return { status: "completed", reply };
  const { status, tasks } = await loadRecord(journals, row.run);
  return { ...tasks[0], status };
}

export class GatewayCall {
  readonly #service: RunService;
  readonly #user: string;
  readonly #request: ServerContext["mcpReq"];
  readonly #offered: Offered;
  /** Progress must rise, so the server's own count goes on from ours. */
  #beats = 0;
  #progress: number | undefined;
  #held: Held | undefined;

  constructor(service: RunService, user: string, request: ServerContext["mcpReq"], offered: Offered) {
    this.#service = service;
    this.#user = user;
    this.#request = request;
    this.#offered = offered;
  }

  #tell(params: { progress: number; total?: number; message?: string }): void {
    const progressToken = this.#request._meta?.progressToken;
    if (progressToken === undefined) return;
    this.#request.notify({ method: "notifications/progress", params: { progressToken, ...params } }).catch(() => {});
  }

  #beat(message?: string): void {
    this.#beats = (this.#progress ?? this.#beats) + 1;
    this.#progress = undefined;
    this.#tell({ progress: this.#beats, message });
  }

  #relay({ count, message }: Extract<Change, { type: "progress" }>): void {
    const progress = count && count.progress + this.#beats;
    if (progress === undefined || progress <= (this.#progress ?? (this.#beats || -1))) {
      if (message !== undefined) this.#beat(message);
      return;
    }
    this.#progress = progress;
    this.#tell({ progress, total: count?.total && count.total + this.#beats, message });
  }

  /**
   * Until the run has ended, has a question for the client, or has waited for a while; or the call is aborted.
   * Gives the run's row if it has ended.
   */
  async holdOn(run: string): Promise<RunRow | undefined> {
    const [service, user, { signal }] = [this.#service, this.#user, this.#request];
    const changes = new Notifier();
    const held = service.host.runner.held(run);
    this.#held = held;
    const stop = await service.watch(user, run, (change) =>
      change.type === "progress" ? this.#relay(change) : changes.notify(),
    );
    let waitingMs: number | undefined;
    let runningMs = 0;
    const waits = `Run ${run} is waiting.`;
    const timer = setInterval(() => {
      if (waitingMs === undefined) {
        runningMs += gatewayLimits.holdingProgressMs;
        if (runningMs % peerLimits.heartbeatMs === 0 && this.#progress === undefined) this.#beat();
      } else {
        waitingMs += gatewayLimits.holdingProgressMs;
        this.#beat(waits);
      }
      changes.notify();
    }, gatewayLimits.holdingProgressMs).unref();
    signal.addEventListener("abort", changes.notify);
    try {
      while (!signal.aborted) {
        // While its loop is at work here, the row has nothing to add, and each commit is told of.
        if (waitingMs === undefined && held && !held.closed && !held.resting && !held.record.status) {
          await changes.wait();
          continue;
        }
        const row = await service.journals.row(run);
        if (!row || hasEnded(row.status)) return row;
        if (row.status === "running") waitingMs = undefined;
        else if ((waitingMs ?? 0) >= gatewayLimits.holdMs) break;
        else if ((await service.get(user, run)).waiting.some(callerMayAnswer)) break;
        else if (waitingMs === undefined) {
          waitingMs = 0;
          // For the person at the client, which may have asked for no progress.
          this.#request.log("notice", waits, "hostproof").catch(() => {});
          this.#beat(waits);
        }
        await changes.wait();
      }
      return undefined;
    } finally {
      stop();
      clearInterval(timer);
      signal.removeEventListener("abort", changes.notify);
    }
  }

  /** Of a run that has ended. Nothing if it failed, unless with an error that its server gave. */
  async resultOfEnded(row: RunRow): Promise<CallToolResult | undefined> {
    const relayed = this.#offered.capability.protocol === "mcp" ? await this.#relayed(row) : undefined;
    if (relayed || row.status !== "completed") return relayed;
    return { ...(await this.#output(row.run)), _meta: { [runKey]: row.run } };
  }

  /** An MCP server's own result, if the run ended with one that says all there is to say. */
  async #relayed(row: RunRow): Promise<CallToolResult | undefined> {
    const { status, reply, effect } = await endOf(this.#service.journals, row, this.#held);
    if (!status || !reply || effect === "unknown") return undefined;
    const { content, structuredContent, isError, _meta } = reply;
    const { run } = row;
    // A person's word on a doubt outranks the error that raised it.
    if (!Array.isArray(content) || (status === "completed") === Boolean(isError)) return undefined;
    if (!isError && this.#offered.outputSchema && structuredContent === undefined) return undefined;
    const meta = { ...(isObject(_meta) && _meta), [runKey]: run, ...(isError && { [effectKey]: effect }) };
    const result = { content, ...(structuredContent !== undefined && { structuredContent }), _meta: meta };
    const whole = masked({ ...result, ...(isError !== undefined && { isError }) });
    // The SDK would turn a malformed result into an error of the protocol, which reads as if nothing had been done.
    const fitsEra = structuredContent === undefined || isObject(structuredContent) || this.#request.envelope;
    return fitsEra && isSpecType.CallToolResult(whole) ? (whole as CallToolResult) : undefined;
  }

  /** For a client that is given the result of an earlier write. */
  remarkOn({ run, started }: Run): string | undefined {
    if (this.#offered.capability.effect === "read") return undefined;
    return `This is the result of the same call from ${started} (run ${run}), which had not been delivered. It was not made a second time. If it is wanted once more, call again.`;
  }

  async result(run: Run): Promise<CallToolResult> {
    const _meta = { [runKey]: run.run };
    if (!hasEnded(run.status)) return this.#waiting(runForAgent(run));
    if (run.status === "completed") {
      const row = (await this.#service.journals.row(run.run)) as RunRow;
      return (await this.resultOfEnded(row)) as CallToolResult;
    }
    const step = run.steps[callStep];
    const { problems } = runForAgent(run);
    const effect = effectOfRun(run);
    const lead = effect === "done" ? "The call took effect." : step?.attempts ? "" : "The call was not sent.";
    const reason = run.answers.findLast(({ reason }) => reason);
    const text = [lead, wordsOfProblems(problems), reason && `${reason.by} said: ${reason.reason}`];
    return {
      content: [said(text.filter(Boolean).join("\n"))],
      isError: true,
      _meta: { ..._meta, [effectKey]: effect },
    };
  }

  #waiting({ run, waiting }: Run): CallToolResult {
    const lead = `This call has not ended. Make the very same call again to get its result: that sends nothing a second time.`;
    // Clients of 2026, whose requests have an envelope, do not hold an error to the output schema.
    const isHeard = this.#offered.fitsWaiting || this.#request.envelope !== undefined;
    const waits = waiting.map((wait) => ({ ...wait, answerable: callerMayAnswer(wait) }));
    // Through text, which drops the fields that are undefined.
    const report = JSON.parse(JSON.stringify(masked({ status: "waiting", run, waiting: waits })));
    return {
      content: [said([...waiting.map((wait) => wordsOfCallsWait(run, wait)), lead].join("\n\n"))],
      ...(isHeard && { structuredContent: report }),
      isError: true,
      _meta: { [runKey]: run, [effectKey]: "unknown", "hostproof/waiting": report },
    };
  }

  /** For the other protocols, and for a result that was adopted or that a person vouched for. */
  async #output(run: string): Promise<CallToolResult> {
    const { host } = this.#service;
    const { output, files = [], adopted, reason } = (await host.show(run)).steps[callStep] as RunStep;
    const content: Block[] = [];
    const isOnlyFile = files.length === 1 && stringifyJson(files[0]) === stringifyJson(output);
    if (!isOnlyFile && !(output === null && (adopted ?? reason))) content.push(said(textOf(output)));
    for (const file of files) content.push(blockOf(run, { file, bytes: await host.file(run, file.hash) }));
    const remark = adopted
      ? `This call had been made before, by run ${adopted}. That is its result, and nothing was sent.`
      : reason;
    if (remark) content.push(said(remark));
    if (isObject(output) && !isOnlyFile) return { content, structuredContent: masked(output) };
    if (!this.#offered.outputSchema) return { content };
    // A client refuses a success with no structured result, and would tell its agent less than this does.
    return {
      content: [said("The call took effect, and its result is lost. Do not make it again."), ...content],
      isError: true,
    };
  }
}
