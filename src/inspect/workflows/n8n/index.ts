import type { Locate } from "../../../common/document.ts";
import type { JsonObject } from "../../../common/json.ts";
import type { PlainGraph } from "../../report/types.ts";
import { mayChange, requireDeclaredExist } from "../effects.ts";
import type { Declared, Workflow } from "../types.ts";
import { listOf } from "../wording.ts";
import { Canvas } from "./canvas.ts";
import { type N8nNode, readExport, type Wire } from "./export.ts";
import { endless, unreached } from "./faults.ts";
import { idle, next, type State } from "./run.ts";

const assumptions = [
  "Each condition can go either way, whatever the others did.",
  "A node fails only where Retry On Fail or On Error says what happens then.",
  "Only filters, lists, searches and code with `return []` can give no item.",
  "A node's operation, HTTP method or SQL tells whether it writes.",
];

const legacyDoubt =
  "The execution order is v1. This workflow has the legacy order, in which a Merge also starts branches that got no " +
  "items, so nothing here is certain. Set Execution Order to v1 in its settings.";

export function n8nWorkflow(value: JsonObject, locate: Locate, file: string, declared: Declared): Workflow<State> {
  const canvas = new Canvas(readExport(value, locate, file), declared);
  const all = [...canvas.file.nodes.values()];
  const own = all.filter(({ name, disabled }) => !canvas.attached.has(name) && !disabled);
  const tools = own.flatMap(({ name }) => canvas.toolsOf(name));
  const nodes = [...new Set([...own, ...tools].map(({ name }) => name))];
  requireDeclaredExist(declared, nodes);
  const hasMerge = all.some(({ name }) => canvas.inputsOf(name) > 1);
  const tried = (exercised: boolean): "holds" | "not-exercised" => (exercised ? "holds" : "not-exercised");
  const isRequest = ({ type }: N8nNode): boolean => /^(webhook|formTrigger|chatTrigger)$/.test(type);
  return {
    source: `n8n workflow${canvas.file.name ? ` "${canvas.file.name}"` : ""}`,
    graph: drawing(canvas),
    nodes,
    placeOf: (name) => canvas.file.nodes.get(name)?.place,
    initial: idle,
    next: (state) => next(canvas, state),
    loops: [...canvas.topology.loopHeads].map((head) => endless(canvas, head)),
    unreached: (started) => unreached(canvas, started),
    otherwise: {
      HP1: tried(canvas.triggers.some(isRequest)),
      HP10: tried(all.some(({ name }) => canvas.into(name).length > 1)),
      TL5: tried(hasMerge || own.some(({ type }) => type === "splitInBatches")),
      X1: tried(nodes.some((name) => mayChange(canvas.effectOf(name)))),
      W1: tried(canvas.topology.loopHeads.size > 0),
      W2: tried(all.length > 0),
      W3: exposure(tools),
    },
    ...(canvas.file.legacyOrder && hasMerge && { doubt: legacyDoubt }),
    assumptions,
  };
}

/** A tool of unknown effect may be the one that reads, too. */
function exposure(tools: ReturnType<Canvas["toolsOf"]>): Workflow["otherwise"]["W3"] {
  const unknown = tools.filter(({ effect }) => effect.kind === "unknown");
  const open = tools.filter(({ effect, review }) => mayChange(effect) && !review);
  if (unknown.length === 0 || open.length === 0) return tools.length > 0 ? "holds" : "not-exercised";
  const names = listOf(unknown.map(({ name }) => name));
  return {
    unobservable: `The file does not show what is read or written by ${names}. Say so with --reads and --writes.`,
  };
}

function drawing(canvas: Canvas): PlainGraph {
  const labelOf = ({ from, output }: Wire): string | undefined => {
    const node = canvas.node(from);
    if (node.type === "splitInBatches") return (node.version >= 3 ? ["done", "loop"] : ["loop", "done"])[output];
    const labels = canvas.routerOf(node)?.labels ?? [undefined];
    return output === labels.length && node.onError === "errorOutput" ? "error" : labels[output];
  };
  return {
    nodes: [...canvas.file.nodes.values()].map(({ name, type, disabled }) => ({
      id: name,
      detail: disabled ? `${type}, disabled` : type,
    })),
    edges: canvas.file.wires.map((wire) =>
      wire.type === "main"
        ? { from: wire.from, to: wire.to, label: labelOf(wire) }
        : { from: wire.to, to: wire.from, label: wire.type.replace(/^ai_/, ""), dashed: true },
    ),
  };
}
