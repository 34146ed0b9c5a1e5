// A small model calls whatever it is offered, so it is offered only what the request gives a reason for.
import type { Capability } from "../../../common/capability.ts";
import { isFinder, suppliersOf } from "../../../common/handles.ts";
import { synonymsOf } from "../../../common/synonyms.ts";
import { termsOf } from "../../../common/terms.ts";
import { smallModelLimits } from "../../../limits/core.ts";
import { firstSentence, oneLine } from "../../model/text.ts";
import type { Catalogue } from "../../types.ts";

/** Words that say nothing of what is wanted. */
const plain = new Set(
  termsOf("get give tell list search find fetch retrieve need detail info information id name api"),
);

const telling = (text: string): string[] => termsOf(text).filter((term) => !plain.has(term));

/** Of `ranked`, those that the request speaks of, what supplies their ids, and the details of what those find. */
function shortlist(ranked: readonly Capability[], query: string): Capability[] {
  const said = new Set(telling(query).flatMap((term) => [term, ...synonymsOf(term)]));
  const subjects = new Set(ranked.filter(isFinder).flatMap(({ name }) => termsOf(name)));
  const unanswered = new Set(said);
  const spoken = ranked.filter(({ name, description }) => {
    const own = telling(name);
    const about = [...own, ...telling(firstSentence(oneLine(description)))];
    const isFirstAnswer = about.filter((term) => unanswered.delete(term)).length > 0;
    const isSpelledOut =
      own.some((term) => said.has(term)) && own.every((term) => said.has(term) || subjects.has(term));
    const shared = new Set(about.filter((term) => said.has(term) && !subjects.has(term)));
    return isFirstAnswer || isSpelledOut || shared.size > 1;
  });
  const suppliers = (one: Capability): Capability[] =>
    suppliersOf(
      one,
      ranked.filter(({ entity }) => entity === one.entity),
    );
  const wanted = new Set(spoken.flatMap((one) => [...suppliers(one), one]));
  const details = ranked.filter(
    (one) => /detail|info|overview/i.test(one.name) && suppliers(one).some((supplier) => wanted.has(supplier)),
  );
  const all = new Set([...wanted, ...details]);
  // So few may all be wrong.
  for (const one of ranked) {
    if (all.size >= smallModelLimits.capabilitiesMin) break;
    for (const added of [...suppliers(one), one]) all.add(added);
  }
  return [...all].slice(0, smallModelLimits.capabilities);
}

export async function shortlistFor(catalogue: Catalogue, query: string): Promise<Capability[]> {
  const found = await catalogue.search(query, smallModelLimits.retrieved);
  // A request that names a thing and no action can only start with a search.
  if (found.length === 0) found.push(...(await catalogue.search("search find details", smallModelLimits.retrieved)));
  return shortlist(
    found.filter(({ description }) => !/\bDEPRECATED\b/.test(description)),
    query,
  );
}
