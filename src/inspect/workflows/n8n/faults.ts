// What is said of each fault in an n8n workflow, and how to fix it there.
import { type Effect, mayChange, resendFault } from "../effects.ts";
import { deadStretches, spread } from "../topology.ts";
import type { Fault } from "../types.ts";
import { listOf } from "../wording.ts";
import type { Canvas, Tool } from "./canvas.ts";
import { isTrigger } from "./effects.ts";
import type { N8nNode } from "./export.ts";
import type { Count } from "./outcomes.ts";
import { blockerOf, type Inputs, type Queue } from "./queue.ts";

function missing(canvas: Canvas, node: string, inputs: Inputs): string {
  const input = inputs.indexOf(null);
  const sources = canvas.into(node).filter((wire) => wire.input === input);
  const from = sources.length > 0 ? `from ${listOf(sources.map((wire) => wire.from))}` : "which is not connected";
  return `input ${input + 1} (${from})`;
}

export function runsTwice(canvas: Canvas, node: string): Fault {
  const sources = listOf(canvas.into(node).map(({ from }) => from));
  return {
    property: "HP10",
    node,
    explanation: `"${node}" does not wait for all of ${sources}: it runs when the first arrives, and again for the next. So does everything after it.`,
    remedy:
      canvas.inputsOf(node) > 1
        ? `Give each branch an input of its own on "${node}".`
        : `Put a Merge node before "${node}", with an input for each branch.`,
  };
}

export const runsShort = (canvas: Canvas, node: string, inputs: Inputs): Fault => ({
  property: "HP10",
  node,
  explanation: `"${node}" runs without ${missing(canvas, node, inputs)}, so it combines nothing and the items of the other input are lost.`,
  remedy: "Use the mode Append if either input will do, or see that both branches always give an item.",
});

/** A Merge that only waits for a starved one before it is no finding of its own. */
export function starved(canvas: Canvas, waiting: Queue["waiting"]): Fault[] {
  const causes = waiting.filter(({ node }) => !blockerOf(canvas, waiting, node));
  return (causes.length > 0 ? causes : waiting).map(({ node, sets }) => ({
    property: "TL5",
    node,
    explanation: `"${node}" waits for ${missing(canvas, node, sets[0] as Inputs)}, and the run ends without it, as a success.`,
    remedy:
      causes.length > 0
        ? "Use the mode Append, which runs with the inputs that came, or see that every input always gets an item."
        : "Merge nodes on one loop wait for each other. Keep one, and join the other branches with plain connections.",
  }));
}

export const stalled = (loop: string, node: string): Fault => ({
  property: "TL5",
  node: loop,
  explanation: `"${loop}" goes on only when items come back to it. Here "${node}" passes none on, so the other batches and the "done" output never run.`,
  remedy: `Connect every output of "${node}" back to "${loop}", or turn on its Always Output Data.`,
});

export const notReset = (loop: string): Fault => ({
  property: "TL5",
  node: loop,
  explanation: `"${loop}" makes batches only of the first items that reach it in a run. Here more arrive, as from an outer loop, and they never go through its "loop" output.`,
  remedy: `Set its Reset option to an expression that is true for new items, such as {{ $prevNode.name === "the node before it" }}, or move the loop into a workflow of its own.`,
});

export function unanswered(trigger: string, last: string | null): Fault {
  const fix = `If "${last}" can give no item, turn on its Always Output Data and test for that with an IF.`;
  return {
    property: "HP1",
    node: last ?? trigger,
    explanation: `A request to "${trigger}" can end at "${last ?? trigger}" without reaching a Respond to Webhook node, so the caller gets none of your responses.`,
    remedy: `Lead this path to a Respond to Webhook node. ${fix}`,
  };
}

/** n8n answers every request with an error if the Webhook's Respond setting and the nodes after it disagree. */
export function refusal(canvas: Canvas, { name, type, version, parameters }: N8nNode): Fault | undefined {
  if (type !== "webhook" || parameters.responseMode === "streaming") return undefined;
  const resumes = (node: N8nNode): boolean => node.type === "wait" && node.parameters.responseMode === "responseNode";
  const after = [...canvas.topology.descendants(name)].map((one) => canvas.node(one));
  const responder = after.find((node) => node.type === "respondToWebhook");
  const fault = (explanation: string, remedy: string): Fault => ({ property: "HP1", node: name, explanation, remedy });
  if (parameters.responseMode === "responseNode") {
    if (responder) return undefined;
    const explanation = `"${name}" is set to respond with a Respond to Webhook node, and none comes after it.`;
    return fault(explanation, "Add one, or set Respond to Immediately or When Last Node Finishes.");
  }
  if (!responder || version < 2 || after.some(resumes)) return undefined;
  return fault(
    `"${name}" is not set to use "${responder.name}", so n8n refuses every request: Unused Respond to Webhook node.`,
    "Set Respond to Using 'Respond to Webhook' Node, or remove that node.",
  );
}

const newKey = "each time with a new idempotency key";
const steadyKey =
  "Make the key from the item's own id, such as {{ $json.id }}, with no clock, chance or $runIndex in it.";

export function retried(canvas: Canvas, { name, tries }: N8nNode): Fault[] {
  const writers = canvas.toolsOf(name).filter(({ effect, review }) => effect.kind === "write" && !review);
  const effect: Effect = writers.length > 0 ? { kind: "write", guessed: true } : canvas.effectOf(name);
  const through = writers.length > 0 ? `, with ${listOf(writers.map((tool) => tool.name))}` : "";
  const how = `Retry On Fail runs it up to ${tries} times${through}`;
  if (canvas.keyOf(name)?.changesOnRetry) return resendFault(name, effect, `${how}, ${newKey}`, steadyKey);
  return resendFault(name, effect, how, "Turn off Retry On Fail, or send an idempotency key that the service honours.");
}

export function sentAgain(canvas: Canvas, node: string): Fault[] {
  const [effect, how] = [canvas.effectOf(node), "its failure leads back to it"];
  if (!canvas.keyOf(node)?.changesOnReturn) {
    return resendFault(
      node,
      effect,
      how,
      "Send an idempotency key, or look up whether it happened before trying again.",
    );
  }
  // A guess rests on the key alone, while PUT and DELETE are safe under any key.
  return resendFault(node, effect.guessed ? { ...effect, kind: "write" } : effect, `${how}, ${newKey}`, steadyKey);
}

const sharers = {
  executions: "in every execution",
  batches: "for each batch of the loop around it",
  call: "for the several items that reach it together",
};

export function sharedKey(canvas: Canvas, node: string, count: Count): Fault[] {
  const sharedBy = mayChange(canvas.effectOf(node)) ? canvas.keyOf(node)?.sharedBy : undefined;
  if (!sharedBy || (sharedBy === "call" && count === "one")) return [];
  const explanation = `"${node}" sends the same idempotency key ${sharers[sharedBy]}. The service cannot tell a new write from a repeat, so it drops or refuses all but the first.`;
  const atMost = sharedBy === "call" && count === "unsure" ? "unobservable" : "possible";
  return [{ property: "X1", node, explanation, remedy: steadyKey, atMost }];
}

export function unapproved(agent: string, source: string, { name, effect }: Tool): Fault {
  const read = `"${agent}" has read what "${source}" brought in from outside`;
  if (effect.kind === "unknown") {
    const explanation = `${read}, and can call "${name}" with no approval. The file does not show what that changes.`;
    const remedy = "Say what the tool does with --reads or --writes.";
    return { property: "W3", node: agent, explanation, remedy, atMost: "unobservable" };
  }
  return {
    property: "W3",
    node: agent,
    explanation: `${read}, and can call "${name}" with no approval. Instructions planted in that content can steer the call.`,
    remedy: `Attach "${name}" through a human review step, or give it to an agent that reads nothing from outside.`,
    atMost: "possible",
  };
}

export const endless = (canvas: Canvas, head: string): Fault => ({
  property: "W1",
  node: head,
  explanation: `Nothing limits how often the run comes back to "${head}".`,
  remedy:
    canvas.node(head).type === "splitInBatches"
      ? "Turn off its Reset option, or leave the loop with an IF once $runIndex passes a limit."
      : "Add an IF to the loop that leaves it once $runIndex passes a limit.",
});

export function unreached(canvas: Canvas, started: ReadonlySet<string>): Fault[] {
  const used = spread(started, (name) => canvas.attachedTo(name).map(({ from }) => from));
  // What hangs on a disabled trigger was turned off with it, and what is attached to a dead node is dead with it.
  const nodes = [...canvas.file.nodes.values()];
  const off = nodes.filter((node) => node.disabled && isTrigger(node)).map(({ name }) => name);
  const parked = spread(off, (name) => canvas.topology.after(name));
  const dead = nodes.filter(({ name, disabled }) => !disabled && !used.has(name) && !canvas.attached.has(name));
  const names = dead.map(({ name }) => name).filter((name) => !parked.has(name));
  return deadStretches(names, canvas.topology).map(({ first, rest }) => {
    const sources = canvas.topology.before(first).filter((name) => started.has(name));
    const why = sources.length > 0 ? `${listOf(sources)} never passes it an item` : "no trigger leads to it";
    return {
      property: "W2",
      node: first,
      explanation: `"${first}" never runs: ${why}.${rest.length > 0 ? ` Nor do the nodes after it: ${listOf(rest)}.` : ""}`,
      remedy: sources.length > 0 ? `Repair or enable ${listOf(sources)}.` : "Connect it, or disable or delete it.",
    };
  });
}
