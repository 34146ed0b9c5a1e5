// Short keys for states. Each part of a state is numbered by walking its values down a trie, which builds no text.
import type { HostState } from "../kernel/state.ts";
import type { Task } from "../kernel/task.ts";
import { at } from "../kernel/vector.ts";
import type { History } from "./contract/request.ts";
import type { Observer } from "./observer.ts";
import type { Pending, World } from "./world.ts";

class Trie {
  key: string | undefined;
  // Most nodes have one child, which needs no map.
  #firstValue: unknown;
  #first: Trie | undefined;
  #others: Map<unknown, Trie> | undefined;

  child(value: unknown): Trie {
    if (this.#first === undefined) {
      this.#firstValue = value;
      this.#first = new Trie();
    }
    if (this.#firstValue === value) return this.#first;
    this.#others ??= new Map();
    let child = this.#others.get(value);
    if (child === undefined) {
      child = new Trie();
      this.#others.set(value, child);
    }
    return child;
  }
}

/**
 * The one abstraction: attempts are counted as none or some, and waits not at all. The kernel only asks whether two
 * of their numbers are equal. Lists of sub-tasks are keyed one by one, and settings never change.
 */
function walk(from: Trie, record: object): Trie {
  let trie = from;
  for (const field in record) {
    if (field === "waits" || field === "number" || field === "nodes" || field === "tasks" || field === "settings")
      continue;
    const value: unknown = record[field as keyof typeof record];
    trie = walkValue(trie, field === "attempt" ? value !== 0 : value);
  }
  return trie;
}

function walkValue(from: Trie, value: unknown): Trie {
  if (typeof value !== "object" || value === null) return from.child(value);
  if (value instanceof Map) return from.child(value.size === 0 ? "" : [...value].sort().join());
  if (!Array.isArray(value)) return walk(from.child(Object), value);
  let trie = from.child(value.length);
  for (const item of value) trie = walkValue(trie, item);
  return trie;
}

export class Keys {
  readonly #roots = { task: new Trie(), host: new Trie(), world: new Trie(), view: new Trie(), history: new Trie() };
  #count = 0;

  #keyOf(trie: Trie): string {
    trie.key ??= String.fromCharCode(0x100 + (this.#count & 0x7fff), 0x100 + (this.#count++ >>> 15));
    return trie.key;
  }

  task(task: Task): string {
    return this.#keyOf(walk(this.#roots.task, task));
  }

  kernel(state: HostState): string {
    let trie = walk(this.#roots.host, state);
    for (let index = 0; index < state.nodes.size; index++) {
      const { place, task, pending, dead, canceled, ahead, behind } = at(state.nodes, index);
      trie = trie
        .child(this.task(task))
        .child(place.spec.id)
        .child(pending)
        .child(dead)
        .child(canceled)
        .child(ahead)
        .child(behind);
    }
    return this.#keyOf(trie);
  }

  outside(world: World, { request, views }: Observer): string {
    let key = this.#keyOf(walk(walk(this.#roots.world, world), request));
    for (const [index, view] of views.entries()) {
      const { timer, job, flight, ledger, despite, wanted, holds, reserved } = world.tasks[index] as Pending;
      const trie = walk(this.#roots.view, view)
        .child(timer)
        .child(job)
        .child(flight?.exchange)
        .child(ledger)
        .child(despite);
      key += this.#keyOf(trie.child(wanted.length).child(holds.length).child(reserved));
    }
    return key;
  }

  history(history: History): string {
    let trie = walk(this.#roots.history, history);
    for (const task of history.tasks) trie = walk(trie, task);
    return this.#keyOf(trie);
  }
}
