// HP1, HP5, HP13, HP14 and HP15: requests and calls get responses. A time-out or an abort counts as one.
import { inherited, type Request, type TracedCall } from "../calls.ts";
import type { Node } from "../shelf.ts";
import type { Tasks } from "../tasks.ts";
import { callEvent, nodeEvent, type SpanEvent } from "../telling.ts";
import type { Ledger } from "./ledger.ts";

const protocolIds = { a2a: "HP13", mcp: "HP14" } as const;
const deadline = "Give the call a deadline, and end its span when the deadline passes.";

function judgeRoot(root: Node, ledger: Ledger): void {
  const { outcome, subject = root.name } = root.meaning;
  if (outcome === "open") {
    ledger.fault("HP1", false, () => ({
      subject,
      explanation: `The request to ${subject} has no end. It hung or crashed, unless it was still running when the trace was exported.`,
      remedy: "Give the request a deadline, and respond when it passes.",
      events: [nodeEvent(root)],
    }));
  } else if (outcome === "ok" || outcome === "reported") {
    ledger.note("HP1", "holds");
    ledger.note("HP15", "holds");
  } else {
    const how = outcome === "accepted" ? "before its task did" : "in an error";
    ledger.hidden("HP1", `Span ${root.id} ended ${how}, and the trace does not show what the user was told.`);
  }
}

function judgeCall(ids: string[], span: Node, subject: string, event: () => SpanEvent, ledger: Ledger): void {
  if (span.meaning.outcome !== "open") {
    for (const id of ids) ledger.note(id, "holds");
    return;
  }
  const ended = inherited(span.above, (node) => (node.end === undefined ? undefined : node));
  for (const id of ids) {
    ledger.fault(id, ended !== undefined, () => ({
      subject,
      explanation: ended
        ? `The call to ${subject} got no result, error or time-out, and ${ended.name} ended without it.`
        : `The call to ${subject} has no end. It hung, unless it was still running when the trace was exported.`,
      remedy: deadline,
      events: [...(ended ? [nodeEvent(ended)] : []), event()],
    }));
  }
}

const idsOf = (protocol: TracedCall["protocol"]): string[] => (protocol ? [protocolIds[protocol]] : []);

export function judgeResponses({ roots, calls, nodes }: Request, ledger: Ledger): void {
  for (const root of roots) if (!root.own) judgeRoot(root, ledger);
  if (roots.length === 0 && calls.length > 0)
    ledger.hidden("HP1", "Some calls have no agent or workflow span above them.");
  for (const call of calls) {
    // A framework's span may have ended while the client's, inside it, never did.
    const span = call.spans.findLast((one, index) => one.end === undefined && (index === 0 || one.side === "client"));
    judgeCall(
      ["HP5", ...idsOf(call.protocol)],
      span ?? call.spans[0],
      call.target.label,
      () => callEvent(call),
      ledger,
    );
  }
  for (const node of [...nodes.filter(({ meaning }) => meaning.role === "rpc"), ...roots]) {
    const { protocol, method = node.name } = node.meaning;
    judgeCall(idsOf(protocol), node, method, () => nodeEvent(node), ledger);
  }
}

/** The JSON-RPC requests in a log. */
export function judgeReplies({ unanswered, answered }: Tasks, ledger: Ledger): void {
  // A log that pairs no reply with its request does not record replies.
  if (answered === 0) return;
  ledger.note("HP13", "holds");
  for (const [id, { method, line }] of unanswered) {
    ledger.fault("HP13", false, () => ({
      subject: method,
      explanation: `Request ${id} has no reply in the log. It was lost, unless the log ends too early.`,
      remedy: "Give each A2A request a deadline, then look its task up or cancel it.",
      events: [{ text: `line ${line}: ${method} is sent as request ${id}`, state: "waiting", place: { line } }],
    }));
  }
}
