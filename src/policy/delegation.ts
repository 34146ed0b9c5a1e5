// Who asked, through whom, and until when. It travels with each call to an MCP server or an A2A agent.
import { z } from "zod";
import type { JsonObject } from "../common/json.ts";
import { type Problem, ProblemError } from "../common/problem.ts";
import type { KernelSettings } from "../kernel/vocabulary.ts";
import { peerLimits } from "../limits/peers.ts";
import type { RunLimits } from "../limits/run.ts";
import type { TaskDag } from "../plan/types.ts";
import { type JudgeOptions, judgePlan } from "./judge.ts";

/** The key in A2A metadata and in MCP `_meta`. */
export const delegationKey = "hostproof/delegation";

/** A host that the request has passed through. */
export interface Party {
  host: string;
  /** The scopes of whoever asked there. Absent: every scope. */
  scopes?: string[];
}

export interface Delegation {
  /** From the first host to the one that calls us. */
  chain: Party[];
  /** The most hosts that the request may pass through in all. */
  depthMax?: number;
  /** ISO time. */
  deadline?: string;
}

const name = z.string().min(1).max(peerLimits.nameChars);

const wireSchema = z.object({
  version: z.literal(1),
  chain: z
    .array(z.object({ host: name, scopes: z.array(name).max(peerLimits.scopesMax).optional() }))
    .max(peerLimits.chainMax),
  depthMax: z.int().min(1).optional(),
  deadline: z.iso.datetime({ offset: true }).optional(),
});

/** A chain that cannot be read is refused. To ignore it would be to drop its limits. */
export function readDelegation(sent: unknown): Delegation | undefined {
  if (sent === undefined) return undefined;
  const read = wireSchema.safeParse(sent);
  if (read.success) {
    const { version: _, ...delegation } = read.data;
    return delegation;
  }
  const [issue] = read.error.issues;
  throw new ProblemError({
    code: "DELEGATION_INVALID",
    cause: `The request's ${[delegationKey, ...(issue?.path ?? [])].join(".")} cannot be read (${issue?.message}).`,
    remedy: 'Pass it on as it was received, or send { "version": 1, "chain": [{ "host": NAME, "scopes": [...] }] }.',
  });
}

const pathOf = (chain: readonly Party[], host: string): string =>
  [...chain.map((party) => party.host), host].join(" -> ");

/** The limits of a delegated run: ours, narrowed by the caller's. Throws if its time is up already. */
export function narrowLimits(limits: RunLimits, host: string, delegation: Delegation, now: number): RunLimits {
  const { depthMax = limits.depth, deadline } = delegation;
  const depth = Math.min(limits.depth, depthMax);
  if (deadline === undefined) return { ...limits, depth };
  const leftMs = Date.parse(deadline) - now;
  if (leftMs > 0) return { ...limits, depth, timeMs: Math.min(limits.timeMs ?? leftMs, leftMs) };
  throw new ProblemError({
    code: "DELEGATION_DEADLINE",
    cause: `The request's deadline, ${deadline}, had passed when it reached ${host} at ${new Date(now).toISOString()}.`,
    remedy: "Raise limits.time on the host that set it, and check that the hosts' clocks agree.",
  });
}

/** A run's place on a chain. */
export interface Placed {
  host?: string;
  delegation?: Delegation;
  scopes?: string[];
  limits: RunLimits;
}

/** Why this host may not join the chain. */
export function chainProblem({ host = "", delegation, limits }: Placed): Problem | undefined {
  const chain = delegation?.chain ?? [];
  if (chain.some((party) => party.host === host)) {
    return {
      code: "DELEGATION_CYCLE",
      cause: `The request came back to ${host}, which is already working on it: ${pathOf(chain, host)}.`,
      remedy: "Remove one of these delegations. If two hosts share this name, give each its own in its config.",
    };
  }
  if (chain.length < limits.depth) return undefined;
  return {
    code: "DELEGATION_DEPTH",
    cause: `The request would pass through ${chain.length + 1} hosts (${pathOf(chain, host)}), and the limit is ${limits.depth}.`,
    remedy: "Shorten the chain, or raise limits.depth on each of its hosts.",
  };
}

/** Every list that a call must match: the callers', then that of the run's own user. */
const scopeListsOf = ({ delegation, scopes }: Placed): string[][] =>
  [...(delegation?.chain ?? []).map((party) => party.scopes), scopes].filter((list) => list !== undefined);

/** What the kernel needs in order to hold X8. */
export function delegationSettings(start: Placed): Pick<KernelSettings, "scopes" | "circular"> {
  const scopes = scopeListsOf(start);
  return { ...(scopes.length > 0 && { scopes }), ...(chainProblem(start) && { circular: true }) };
}

/** The early refusal of a plan that would call what a party on the chain may not. The kernel's gate has the last word. */
export function escalationsIn(dag: TaskDag, { host = "", delegation }: Placed, options: JudgeOptions): Problem[] {
  const chain = delegation?.chain ?? [];
  for (const party of chain) {
    const problems = judgePlan(dag, [], { ...options, user: `whoever asked at ${party.host}`, scopes: party.scopes });
    const remedy = `Scopes only narrow along ${pathOf(chain, host)}. If the call is wanted, widen that user's scopes at ${party.host}.`;
    const beyond = problems.filter(({ code }) => code === "POLICY_SCOPE");
    if (beyond.length > 0) return beyond.map((problem) => ({ ...problem, code: "DELEGATION_SCOPE", remedy }));
  }
  return [];
}

/** The chain with this host added, as the next one reads it. */
export function passOn(start: Placed, startedAt: number): JsonObject {
  const { host, scopes, delegation, limits } = start;
  if (host === undefined) return {};
  const own = limits.timeMs === undefined ? [] : [startedAt + limits.timeMs];
  const dues = delegation?.deadline === undefined ? own : [...own, Date.parse(delegation.deadline)];
  const chain = [...(delegation?.chain ?? []), { host, scopes }];
  return {
    [delegationKey]: {
      version: 1,
      chain: chain.map((party) => ({ host: party.host, ...(party.scopes && { scopes: party.scopes }) })),
      depthMax: limits.depth,
      ...(dues.length > 0 && { deadline: new Date(Math.min(...dues)).toISOString() }),
    },
  };
}
