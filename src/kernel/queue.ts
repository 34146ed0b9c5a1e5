// The queue for a slot: first come, first served, with constant work to join or leave.
import { copyNode, type HostState, NOBODY, type Node } from "./state.ts";
import { at, put } from "./vector.ts";

export function update(state: HostState, index: number, change: Partial<Node>): void {
  state.nodes = put(state.nodes, index, Object.assign(copyNode(at(state.nodes, index)), change));
}

export function join(state: HostState, index: number): void {
  if (state.queueTail === NOBODY) state.queueHead = index;
  else {
    update(state, state.queueTail, { behind: index });
    update(state, index, { ahead: state.queueTail });
  }
  state.queueTail = index;
}

export function leave(state: HostState, index: number): void {
  const { ahead, behind } = at(state.nodes, index);
  if (ahead === NOBODY) state.queueHead = behind;
  else update(state, ahead, { behind });
  if (behind === NOBODY) state.queueTail = ahead;
  else update(state, behind, { ahead });
  if (ahead !== NOBODY || behind !== NOBODY) update(state, index, { ahead: NOBODY, behind: NOBODY });
}
