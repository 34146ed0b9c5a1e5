import type { FileValue } from "../common/file.ts";
import type { Json, JsonObject } from "../common/json.ts";
import type { JsonNumber } from "../common/number.ts";
import type { Place } from "../common/problem.ts";

export interface PlanInput {
  type?: "string" | "number" | "integer" | "boolean" | "object" | "array" | "file";
  /** An ISO code. A typed amount may carry its sign, and no other. With none, only `$` is taken. */
  currency?: string;
  description?: string;
  /** The question to ask when it is missing. */
  ask?: string;
  default?: Json;
  enum?: Json[];
  minimum?: JsonNumber;
  maximum?: JsonNumber;
}

export interface Paging {
  /** CEL over one page's result, which gives its items. */
  items?: string;
  /** The arguments that change for the next page, each as CEL over this page's result. */
  next?: Record<string, string>;
  max?: number;
}

/** The call that takes a step's write back. Its `with` also sees that step's `output` and `args`. */
export interface Undo {
  call: string;
  with?: JsonObject | string;
  timeout?: string;
  retries?: number;
}

/** Walk a whole plan with `allSteps` (blocks.ts). */
export interface PlanStep {
  /** For a step with `steps` or `playbook`, `readPlan` makes it `host/steps`. */
  call: string;
  /** A body: with `each`, one copy runs for each item. */
  steps?: Record<string, PlanStep>;
  /** What a body gives. Without it, the outputs of its last steps. */
  output?: Json;
  playbook?: string;
  /** The playbook as it was when the run began. */
  plan?: Plan;
  description?: string;
  /** A mapping, or one `${{ }}` that gives a mapping. */
  with?: JsonObject | string;
  needs?: string[];
  after?: string[];
  if?: string | boolean;
  each?: string | Json[];
  label?: string;
  concurrency?: number;
  pages?: true | Paging;
  until?: string;
  every?: string;
  undo?: Undo;
  expect?: string;
  optional?: boolean;
  timeout?: string;
  idleTimeout?: string;
  retries?: number;
  retryOnError?: boolean;
  fallback?: string[];
}

/** A plan as users write it, and as `--dry-run` prints it. Plain JSON. */
export interface Plan {
  version?: 1;
  name?: string;
  description?: string;
  phrases?: string[];
  /** A model wrote it: its writes need approval, and its literals have the origin `model`. */
  author?: "model";
  /** The Agent Card lists it to callers with no token. */
  public?: boolean;
  inputs?: Record<string, PlanInput>;
  steps: Record<string, PlanStep>;
  output?: Json;
}

/** A plan before `readPlan`, in which a step that holds other steps has no `call`. */
export interface WrittenPlan extends Omit<Plan, "steps"> {
  steps: Record<string, Partial<Omit<PlanStep, "steps">> & Partial<Pick<WrittenPlan, "steps">>>;
}

/** Finds the line of a path such as `["steps", "buy", "call"]`, or of its nearest ancestor. */
export type Locate = (path: readonly (string | number)[]) => Place;

export interface Playbook {
  name: string;
  plan: Plan;
  locate: Locate;
}

/** Steps that are written side by side: those of a plan, a body or a sub-plan. */
export interface Block {
  /** The plan or sub-plan whose `inputs` they read. */
  plan: Plan;
  steps: Record<string, PlanStep>;
  output: Json | undefined;
  /** Leads from the outermost plan to the mapping that holds `steps`. */
  path: (string | number)[];
  /** Stands before their ids in a name, as `settle/` does in `settle/pay`. */
  prefix: string;
  /** The step that has this body, and whose neighbours it can read. A sub-plan has none: it reads nothing outside. */
  owner?: { id: string; step: PlanStep; block: Block };
}

/** A step with its edges resolved: `needs` includes what its references imply, and those of its body. */
export interface DagNode {
  id: string;
  step: PlanStep;
  block: Block;
  /** Positions among the nodes of its block. No position is in both. */
  needs: number[];
  after: number[];
  /** The steps of its body or sub-plan. */
  body?: DagNode[];
}

export interface TaskDag {
  plan: Plan;
  /** In the order written. */
  nodes: DagNode[];
}

/** `user`, `request`, `model`, the id of the capability that returned the value, or a mark (origins.ts). */
export type Origin = string;

/** A value with every origin it carries. */
export interface Sourced {
  value: Json;
  origins: Origin[];
}

/** What in some arguments a result has held, with every such result's origin: a value by its path, or a key as itself. */
export type Matches = [place: string[] | string, origins: Origin[]][];

/** The status and headers of a REST reply. Names are in lower case. */
export type HttpReply = { status: number; headers: Record<string, string> };

/** What a call gave. */
export interface CallResult {
  output: Json;
  text: string;
  files?: FileValue[];
  http?: HttpReply;
}

/** What `steps.X` gives an expression. */
export interface StepResult {
  state: string;
  effect: "none" | "done" | "unknown";
  text: string | null;
  output: Json;
  files?: FileValue[];
  http?: HttpReply;
  origins: Origin[];
  /** For an `each` step, however it ended: `{ item, state, output }` for each item. */
  items?: Json[];
  itemOrigins?: Origin[];
  /** A false `if` skipped it: its own, or that of a step that it needs. */
  skipped?: boolean;
}

/** Everything that a plan's expressions can read. */
export interface Scope {
  runId: string;
  /** Milliseconds since 1970. Absent before there is a run. */
  runStarted?: number;
  /** Who wrote the plan's literals. A model's literal is `request` if it is a whole token of `words`. */
  author: "user" | "model";
  /** What a model's literals carry besides, because it had looked at results before it wrote them. */
  seen?: Origin[];
  /** The request and the user's answers. */
  words: string;
  inputs: Record<string, Sourced>;
  step(id: string): StepResult | undefined;
  /** `earlier.NAME.STEP`: a step of an earlier request of the dialogue (`r1`) or plan of this request (`p1`). */
  earlier(name: string, step: string): StepResult | undefined;
  item?: Sourced & { index: number };
  /** For an undo: `output`, `text`, `files`, `http` and `args` of the write that it takes back. */
  own?(name: string, field: unknown): Sourced | undefined;
  /** Whether a file with this hash came with the run's inputs or results. */
  hasFile?(hash: string): boolean;
}

type Patterns = string | string[];

/** One entry of the config's `policy`, as written. */
export interface Rule {
  name?: string;
  call?: Patterns;
  precededBy?: Patterns;
  require?: string;
  approve?: boolean | { if?: string; by?: string[]; notRequester?: boolean };
  origin?: Record<string, string[]>;
  steered?: "allow" | "ask" | "deny";
  total?: { of: string; atMost: JsonNumber; per?: "run" | "day"; by?: string };
  /** Business keys: for each name, CEL that gives its value. */
  once?: Record<string, string>;
  /** How long they hold. Absent: for ever. */
  for?: string;
  atMost?: number;
  per?: "run" | "day";
  by?: string;
  deny?: boolean;
  allow?: Patterns;
  neverTogether?: string[];
  formula?: string;
}

/** A share of a total. A count of calls is a total to which each call adds 1. */
export interface Amount {
  /** Names the rule and its `by` value; stable across runs, and when other rules are added or moved. */
  key: string;
  amount: JsonNumber;
  atMost: JsonNumber;
  /** The kernel keeps the totals of a run, and the store those of a day. */
  per: "run" | "day";
  /** The store keeps it for this session of the gateway, in place of a day. */
  session?: string;
}

/** The ordering rules that bind one call, as marks that the kernel keeps for the whole request. */
export interface Ordering {
  /** Marks that must be set (`precededBy`). */
  requires: string[];
  /** Marks that must not be set (`neverTogether`). */
  excludes: string[];
  whenInvoked: string[];
  whenCompleted: string[];
}

/** All that the kernel learns from `evaluate`. It holds no payload. */
export type Evaluation =
  /** `if` was false. */
  | { kind: "skip" }
  /** An expression failed, or the arguments do not fit the schema. */
  | { kind: "error" }
  /** A rule or the caller's scopes forbid the call. */
  | { kind: "refused" }
  /** The target changed since it was pinned, and awaits `hostproof trust`. Never for an `each` step itself. */
  | { kind: "untrusted" }
  /** For a sub-task with parts. After a read of a series, `count` is 1 if it takes another, and else 0. */
  | { kind: "items"; count: number }
  /** The run that this one retries completed it. */
  | { kind: "adopted"; effect: "none" | "done" }
  /**
   * `args` is a hash. `approvals` are `model`, `steered`, or the ids of rules. With `ledger`, the ledger of effects must
   * clear it. `undoes`: it undoes a write of another run.
   */
  | { kind: "ready"; args: string; approvals: string[]; amounts: Amount[]; ledger?: true; undoes?: true };
