// The share of the answers' tools that the planner is offered. It needs no model.

import { shortlist } from "../../src/core/planner/offer.ts";
import { modelLimits } from "../../src/limits/core.ts";
import type { Case } from "./corpus.ts";
import { catalogueOf } from "./ours.ts";

const offeredIn = (contextTokens: number) => async (item: Case) =>
  (await shortlist(catalogueOf(item), { query: item.request, named: [], playbooks: [], rules: [] }, contextTokens))
    .capabilities;

const ways = Object.fromEntries(
  [8192, modelLimits.compatibleContextTokens].map((tokens) => [`a context of ${tokens}`, offeredIn(tokens)]),
);

export async function recallOf(cases: readonly Case[]): Promise<Record<string, string>> {
  const row: Record<string, string> = {};
  for (const [name, offer] of Object.entries(ways)) {
    let [found, wanted, offered] = [0, 0, 0];
    for (const item of cases) {
      const ids = (await offer(item)).map(({ id }) => id);
      const gold = new Set(item.gold.nodes);
      found += ids.filter((id) => gold.has(id)).length;
      wanted += gold.size;
      offered += ids.length;
    }
    row[name] = `${((100 * found) / wanted).toFixed(0)}% in ${(offered / cases.length).toFixed(0)} tools`;
  }
  return row;
}
