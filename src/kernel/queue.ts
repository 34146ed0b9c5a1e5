// The queue for a slot: first come, first served, with constant work to join or leave.
import { copyNode, type HostState, NO_TASK, type Node } from "./state.ts";
import { at, put } from "./vector.ts";

/** Puts a copy in the node's place, and returns it to be changed. */
export function edit(state: HostState, index: number): Node {
  const node = copyNode(at(state.nodes, index));
  state.nodes = put(state.nodes, index, node);
  return node;
}

export function join(state: HostState, index: number): void {
  if (state.queueTail === NO_TASK) state.queueHead = index;
  else {
    edit(state, state.queueTail).behind = index;
    edit(state, index).ahead = state.queueTail;
  }
  state.queueTail = index;
}

export function leave(state: HostState, index: number): void {
  const { ahead, behind } = at(state.nodes, index);
  if (ahead === NO_TASK) state.queueHead = behind;
  else edit(state, ahead).behind = behind;
  if (behind === NO_TASK) state.queueTail = ahead;
  else edit(state, behind).ahead = ahead;
  if (ahead === NO_TASK && behind === NO_TASK) return;
  const node = edit(state, index);
  node.ahead = node.behind = NO_TASK;
}
