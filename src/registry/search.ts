import { createRequire } from "node:module";
import type MiniSearch from "minisearch";
import type { Capability } from "../common/capability.ts";
import { isFinder, suppliersOf } from "../common/handles.ts";
import { isObject } from "../common/json.ts";
import { termsOf } from "../common/terms.ts";
import { registryLimits } from "../limits/registry.ts";

function buildIndex(capabilities: readonly Capability[]): MiniSearch {
  const Index = createRequire(import.meta.url)("minisearch") as typeof MiniSearch;
  const index = new Index({
    fields: ["name", "entity", "description", "args"],
    tokenize: termsOf,
    processTerm: (term) => term,
    searchOptions: { boost: { name: 3, entity: 2, args: 0.5 }, tokenize: (terms) => terms.split(" ") },
  });
  index.addAll(
    capabilities.map(({ name, entity, description, inputSchema: { properties } }, id) => {
      return { id, name, entity, description, args: isObject(properties) ? Object.keys(properties).join(" ") : "" };
    }),
  );
  return index;
}

/** How likely a capability is to help a request that does not name it. */
const use = (capability: Capability): number =>
  Number(capability.effect === "read") + Number(isFinder(capability) || /detail|info|overview/i.test(capability.name));

/** Search over a fixed set of capabilities. The index is built by the first query that needs it. */
export class Catalogue {
  readonly #capabilities: readonly Capability[];
  #index: MiniSearch | undefined;

  constructor(capabilities: readonly Capability[]) {
    this.#capabilities = capabilities;
  }

  /** Those that share a word with the query, the best first. */
  matches(query: string): Capability[] {
    // In lower case too, so that "GitHub" finds "github".
    const own = [...termsOf(query), ...termsOf(query.toLowerCase())];
    const terms = [...new Set(own)].slice(0, registryLimits.queryTermsMax);
    if (terms.length === 0 || this.#capabilities.length === 0) return [];
    this.#index ??= buildIndex(this.#capabilities);
    const hits = this.#index.search(terms.join(" "), { prefix: (term) => term.length > 3 });
    return hits.flatMap((hit) => this.#capabilities[hit.id] ?? []);
  }

  /**
   * The best matches, each with the calls that supply its ids, then their entities' other capabilities: a plan often
   * needs a helper that the request never names.
   */
  search(query: string, limit: number): Capability[] {
    const matches = this.matches(query);
    const byEntity = new Map<string, Capability[]>();
    for (const capability of new Set([...matches, ...this.#capabilities.toSorted((a, b) => use(b) - use(a))])) {
      const siblings = byEntity.get(capability.entity) ?? [];
      byEntity.set(capability.entity, siblings);
      siblings.push(capability);
    }
    const found = new Set<Capability>();
    for (const match of matches.slice(0, registryLimits.suppliedMatchesMax)) {
      if (found.size >= limit * 0.75) break;
      for (const one of [match, ...suppliersOf(match, byEntity.get(match.entity) ?? [])]) found.add(one);
    }
    const siblings = [...found]
      .map(({ entity }) => entity)
      .flatMap((entity, at, all) => (all.indexOf(entity) === at && byEntity.get(entity)) || []);
    const rest = this.#capabilities.length <= limit ? this.#capabilities : [];
    return [...new Set([...found, ...siblings, ...matches, ...rest])].slice(0, limit);
  }
}
