// The host's own Core and search, driven as the kernel drives them: plan, and send back what fails the check.
import { Secrets } from "../../src/common/secrets.ts";
import { createCore } from "../../src/core/core.ts";
import type { Catalogue, Precedent } from "../../src/core/types.ts";
import { defaultRunLimits } from "../../src/limits/run.ts";
import type { ModelSetting, PlanningHistory } from "../../src/plan/request.ts";
import { Catalogue as Search } from "../../src/registry/search.ts";
import type { Case } from "./corpus.ts";
import { type Attempt, graphOf } from "./score.ts";

export function catalogueOf({ tools }: Case): Catalogue {
  const search = new Search(tools);
  return {
    search: async (query, limit) => search.search(query, limit),
    lookup: (id) => tools.find((tool) => tool.id === id),
    unavailable: () => [],
  };
}

export async function planAsHost(
  item: Case,
  precedents: Precedent[],
  model: ModelSetting,
  signal: AbortSignal,
): Promise<Attempt> {
  const sessions = { turns: () => [], precedents: () => precedents };
  const core = createCore({ model, playbooks: [], sessions, secrets: new Secrets() });
  const asked = { runId: item.id, user: "bench", request: item.request, inputs: {}, clarifications: [], signal };
  const history: PlanningHistory = { repairs: [], rounds: [], looksLeft: 0, repairsLeft: defaultRunLimits.repairs };
  const log: string[] = [];
  let tokens = 0;
  while (history.repairs.length <= defaultRunLimits.repairs) {
    const situation = { ...asked, tokensLeft: defaultRunLimits.tokens - tokens };
    const reply = await core.plan(situation, catalogueOf(item), { kind: "words" }, history);
    tokens += reply.tokens;
    if (reply.kind === "plan")
      return { graph: graphOf(reply.proposal.plan), isValid: true, tokens, log: [...log, reply.draft ?? ""] };
    if (reply.kind === "done") break;
    const said = reply.kind === "question" ? [reply.question.prompt] : reply.problems.map(({ cause }) => cause);
    if (reply.kind === "failed") throw new Error(said.join(" "));
    log.push(reply.kind === "invalid" ? reply.draft : reply.kind, ...said);
    if (reply.kind !== "invalid") break;
    history.repairs.push({ draft: reply.draft, problems: reply.problems });
    history.repairsLeft -= 1;
  }
  return { graph: graphOf(undefined), isValid: false, tokens, log };
}
