// Which waits people have answered. It is an index: the answers themselves are in the journals.

export interface Answered {
  run: string;
  wait: string;
  answerer: string;
  /** Who started the run. */
  requester: string;
  /** Milliseconds since 1970. */
  at: number;
}

export interface AnswersQuery {
  user: string;
  /** Those that the user gave, or those that the user's runs got. */
  role: "answerer" | "requester";
  since?: number;
  /** The last of the page before. */
  before?: Pick<Answered, "at" | "run" | "wait">;
  limit: number;
}

export interface Answers {
  /** Newest first. */
  list(query: AnswersQuery): Promise<Answered[]>;
}

/** In the order of the table's columns. Names go in as JSON, as they do in `runs`. */
export type AnswerColumns = [run: string, wait: string, answerer: string, requester: string, at: number];

export const answerColumns = ({ run, wait, answerer, requester, at }: Answered): AnswerColumns => [
  run,
  wait,
  JSON.stringify(answerer),
  JSON.stringify(requester),
  Math.floor(at),
];

/** Both stores take the same statement, but for the table's name and the mark of a parameter. */
export const answersIn = (
  table: string,
  mark: "?" | "$",
  select: (sql: string, values: (string | number)[]) => Promise<unknown[]>,
): Answers => ({
  async list({ user, role, since = 0, before = { at: Number.MAX_SAFE_INTEGER, run: "", wait: "" }, limit }) {
    const sql = `SELECT run, wait, answerer, requester, at FROM ${table}
                 WHERE ${role} = ?1 AND at >= ?2 AND (at, run, wait) < (?3, ?4, ?5)
                 ORDER BY at DESC, run DESC, wait DESC LIMIT ?6`.replaceAll("?", mark);
    const rows = (await select(sql, [
      JSON.stringify(user),
      since,
      before.at,
      before.run,
      before.wait,
      limit,
    ])) as Answered[];
    return rows.map(({ run, wait, answerer, requester, at }) => ({
      run,
      wait,
      answerer: JSON.parse(answerer) as string,
      requester: JSON.parse(requester) as string,
      at: Number(at),
    }));
  },
});
