// The items of an `each` step that wait for the same reason are shown as one wait. Its id is `b` and the number of its
// last item's wait. Waits are numbered as they open, so an answer to it cannot reach an item that came after it was shown.

import { ledgerLimits } from "../limits/ledger.ts";
import { stepNameOf } from "../plan/blocks.ts";
import type { OpenWait } from "./entry.ts";
import type { RunRecord } from "./record.ts";

type Waits = Pick<RunRecord, "waits">;

const stepOfItems = ({ step = "" }: OpenWait): string => stepNameOf(step);

function batchOf(wait: OpenWait): string | undefined {
  if ((wait.basis !== "repeat" && wait.kind !== "key") || !wait.step?.includes("[")) return undefined;
  // A steered call that was not made before is judged by its own evidence.
  if (wait.evidence && !wait.skippable) return undefined;
  return [wait.kind, stepOfItems(wait), wait.call, wait.skippable].join(" ");
}

export const mayJoinBatch = (wait: OpenWait): boolean => batchOf(wait) !== undefined;

const numberOf = ({ id }: Pick<OpenWait, "id">): number => Number(id.slice(1));

/** The id of the one wait that an id names, or of a batch's last. */
export const lastIdOf = (id: string): string => id.replace(/^b(?=\d+$)/, "w");

/** The open waits that an answer to this id is for. */
export function waitsNamed({ waits }: Waits, id: string): OpenWait[] {
  const open = [...waits.values()];
  const lastId = lastIdOf(id);
  const last = open.find((wait) => wait.id === lastId);
  if (!last || lastId === id) return last ? [last] : [];
  const batch = batchOf(last);
  if (batch === undefined) return [];
  return open.filter((wait) => batchOf(wait) === batch && numberOf(wait) <= numberOf(last));
}

function named(items: OpenWait[]): string {
  const names = items.slice(0, ledgerLimits.itemsNamed).map(({ step, label }) => label ?? step);
  return names.join(", ") + (items.length > names.length ? ` and ${items.length - names.length} more` : "");
}

function promptOf(items: OpenWait[]): string {
  const [{ kind, call, prompt, step: id, label, skippable }] = items as [OpenWait];
  const step = label ?? id;
  if (kind === "key") return `${items.length} items wait for other calls: ${named(items)}. For ${step}: ${prompt}`;
  const unknown = items.filter(({ earlier }) => earlier?.effect === "unknown");
  const doubt = `Nobody knows whether ${unknown.length} of them took effect: ${named(unknown)}.`;
  return [
    `Call ${call} for ${items.length} items, each of which may be a repeat? They are ${named(items)}.`,
    `For ${step}: ${prompt.replace(/^Call [^?]*\? /, "")}`,
    ...(unknown.length > 0 ? [skippable ? `${doubt} To skip those is to take them as done.` : doubt] : []),
  ].join("\n");
}

function fold(items: OpenWait[]): OpenWait {
  const [first, last] = [items[0] as OpenWait, items.at(-1) as OpenWait];
  if (items.length === 1) return first;
  const { task, kind, call, purpose, basis, skippable } = last;
  return {
    id: `b${numberOf(last)}`,
    task,
    kind,
    step: stepOfItems(last),
    call,
    purpose,
    prompt: promptOf(items),
    basis,
    skippable,
    earlier: first.earlier,
    expires: items.map(({ expires }) => expires).sort()[0] as string,
    items: items.map(({ id, step = "", label, args, earlier }) => ({ id, step, label, args, earlier })),
  };
}

/** As it would be shown with just the items that an answer to `id` is for. */
export function batchNamed(record: Waits, id: string): OpenWait | undefined {
  const items = waitsNamed(record, id);
  return items.length > 0 ? fold(items) : undefined;
}

/** A run's open waits as people see them, oldest first. */
export function shownWaits({ waits }: Waits): OpenWait[] {
  const groups = new Map<string, OpenWait[]>();
  for (const wait of waits.values()) {
    const name = batchOf(wait) ?? wait.id;
    const group = groups.get(name);
    if (group) group.push(wait);
    else groups.set(name, [wait]);
  }
  return [...groups.values()].map(fold);
}
