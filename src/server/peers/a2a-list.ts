import { setImmediate as nextTurn } from "node:timers/promises";
import { type ListTasksRequest, type ListTasksResponse, type Task, TaskState } from "@a2a-js/sdk";
import { RequestMalformedError } from "@a2a-js/sdk/errors";
import { peerLimits } from "../../limits/peers.ts";
import type { Journals } from "../../store/store.ts";

/** The user's own tasks, newest first, from among the latest `tasksSearched`. */
export async function listTasks(
  journals: Journals,
  user: string,
  { contextId, status, statusTimestampAfter, pageSize = 50, pageToken, includeArtifacts }: ListTasksRequest,
  read: (id: string, withArtifacts: boolean) => Promise<Task>,
): Promise<ListTasksResponse> {
  const { tasksPageMax, tasksSearched } = peerLimits;
  if (!Number.isInteger(pageSize) || pageSize < 1 || pageSize > tasksPageMax)
    throw new RequestMalformedError(`pageSize must be from 1 to ${tasksPageMax}.`);
  if (status === TaskState.UNRECOGNIZED) throw new RequestMalformedError("status is no state of a task.");
  const after = statusTimestampAfter ? Date.parse(statusTimestampAfter) : 0;
  if (Number.isNaN(after)) throw new RequestMalformedError("statusTimestampAfter is no ISO time.");

  const all = contextId
    ? (await journals.dialogue(user, contextId)).slice(-tasksSearched).reverse()
    : (await journals.list({ user, limit: tasksSearched })).map(({ run }) => run);
  const fits = ({ status: now }: Task): boolean =>
    (!status || now?.state === status) && Date.parse(now?.timestamp ?? "") >= after;
  const found = new Set(all);
  if (status || after) for (const id of all) if (!fits(await nextTurn(await read(id, false)))) found.delete(id);
  // The token is the last task of the page before, which holds its place even if its state has changed since.
  const from = pageToken ? all.indexOf(pageToken) + 1 : 0;
  if (pageToken && from === 0) throw new RequestMalformedError("pageToken is not one that this agent gave.");
  const rest = all.slice(from).filter((id) => found.has(id));
  const page = rest.slice(0, pageSize);
  const tasks: Task[] = [];
  for (const id of page) tasks.push(await nextTurn(await read(id, includeArtifacts === true)));
  return {
    tasks,
    nextPageToken: rest.length > pageSize ? (page.at(-1) as string) : "",
    pageSize,
    totalSize: found.size,
  };
}
