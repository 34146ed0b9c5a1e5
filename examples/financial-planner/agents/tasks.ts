import { join } from "node:path";
import { type ListTasksResponse, Task, TaskState } from "@a2a-js/sdk";
import type { TaskStore } from "@a2a-js/sdk/server";
import { type Database, openDatabase } from "../database.ts";

const isOpen = ({ status }: Task): boolean =>
  status?.state === TaskState.TASK_STATE_SUBMITTED || status?.state === TaskState.TASK_STATE_WORKING;

const openTasks = (folder: string, skill: string): Database =>
  openDatabase(
    join(folder, `${skill}-tasks.db`),
    "CREATE TABLE IF NOT EXISTS tasks (id TEXT PRIMARY KEY, open INTEGER, task TEXT) STRICT",
  );

/** What an agent's own file says of its tasks, oldest first: `WORKING`, `CANCELED` and so on. */
export function taskStates(folder: string, skill: string): string[] {
  const database = openTasks(folder, skill);
  try {
    const rows = database.prepare("SELECT task FROM tasks ORDER BY rowid").all();
    return rows.map(({ task }) => JSON.parse(task).status.state.replace("TASK_STATE_", ""));
  } finally {
    database.close();
  }
}

/** Keeps an agent's tasks on disk, so that a host which crashed can ask a later process how its task ended. */
export class DurableTasks implements TaskStore {
  readonly #database: Database;
  readonly #finish: (orphan: Task) => Promise<Task>;
  readonly #own = new Set<string>();

  /** `finish` takes over a task that another process left open. */
  constructor(folder: string, name: string, finish: (orphan: Task) => Promise<Task>) {
    this.#database = openTasks(folder, name);
    this.#finish = finish;
  }

  /** Records a new task before any of its work is done. */
  async accept(task: Task): Promise<void> {
    this.#own.add(task.id);
    await this.save(task);
  }

  /** A task that has ended never changes. */
  async save(task: Task): Promise<void> {
    this.#database
      .prepare(
        "INSERT INTO tasks VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET open = excluded.open, task = excluded.task WHERE open",
      )
      .run(task.id, Number(isOpen(task)), JSON.stringify(Task.toJSON(task)));
  }

  async load(id: string): Promise<Task | undefined> {
    const row = this.#database.prepare("SELECT task FROM tasks WHERE id = ?").get(id);
    const task = row && Task.fromJSON(JSON.parse(row.task));
    if (!task || !isOpen(task) || this.#own.has(id)) return task;
    await this.save(await this.#finish(task));
    return await this.load(id);
  }

  async list(): Promise<ListTasksResponse> {
    const rows = this.#database.prepare("SELECT task FROM tasks ORDER BY rowid DESC").all();
    const tasks = rows.map((row) => Task.fromJSON(JSON.parse(row.task)));
    return { tasks, nextPageToken: "", pageSize: tasks.length, totalSize: tasks.length };
  }
}
