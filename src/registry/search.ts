import { createRequire } from "node:module";
import type MiniSearch from "minisearch";
import type { Capability } from "../common/capability.ts";
import { isObject } from "../common/json.ts";
import { registryLimits } from "../limits/registry.ts";

const stopWords = new Set(
  `a about all also an and any are as at be by can could do does each for from has have how i if in into is it its me my
  of on or our please should so some than that the their them then there these they this to us want was we what when
  which will with would you your`.split(/\s+/),
);

/** Splits `camelCase`, `HTTPServer`, `snake_case` and prose alike. Scripts without spaces go by character. */
const words = (text: string): string[] =>
  text
    .replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|(?=\p{sc=Han})|(?<=\p{sc=Han})/gu, " ")
    .toLowerCase()
    .split(/[^\p{L}\p{M}\p{N}]+/u);

/** Only has to give the forms of one word the same stem. */
function stem(word: string): string {
  if (word.length < 4) return word;
  return word
    .replace(/ie[sd]$/, "y")
    .replace(/(?<![su])s$/, "")
    .replace(/(?<=.{3})(?:ing|ed|e)$/, "")
    .replace(/(?<=.{2})([^aeiou])\1$/, "$1");
}

const termsOf = (text: string): string[] =>
  words(text)
    .filter((word) => word !== "" && !stopWords.has(word))
    .map(stem);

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
    const terms = [...new Set([...termsOf(query), ...termsOf(query.toLowerCase())])].slice(
      0,
      registryLimits.queryTermsMax,
    );
    if (terms.length === 0 || this.#capabilities.length === 0) return [];
    this.#index ??= buildIndex(this.#capabilities);
    const hits = this.#index.search(terms.join(" "), { prefix: (term) => term.length > 3 });
    return hits.flatMap((hit) => this.#capabilities[hit.id] ?? []);
  }

  /** The best matches, and their entities' other capabilities: a plan often needs a helper that the request never names. */
  search(query: string, limit: number): Capability[] {
    const matches = this.matches(query);
    if (this.#capabilities.length <= limit) return [...new Set([...matches, ...this.#capabilities])];
    const found = new Set(matches.slice(0, Math.ceil(limit * 0.75)));
    const byEntity = new Map([...found].map(({ entity }): [string, Capability[]] => [entity, []]));
    const reads = this.#capabilities.filter(({ effect }) => effect === "read");
    for (const capability of [...matches, ...reads, ...this.#capabilities])
      byEntity.get(capability.entity)?.push(capability);
    for (const capability of [...byEntity.values(), matches].flat()) {
      if (found.size >= limit) break;
      found.add(capability);
    }
    return [...found];
  }
}
