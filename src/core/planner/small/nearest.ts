import { termsOf } from "../../../common/terms.ts";
import type { Example } from "../examples.ts";
import { quotation } from "../hints.ts";

/** The words and pairs of words of a request, with its values replaced by their kinds. */
function featuresOf(request: string): Set<string> {
  const words = request
    .replace(quotation, " qtext ")
    .replace(/[\w/-]+\.[A-Za-z]\w{0,4}\b/g, " qfile ")
    .replace(/\b\d+\b/g, " qnumber ")
    .toLowerCase()
    .replace(/director(?:y|ies)/g, "folder")
    .split(/[^\p{L}]+/u)
    .filter((word) => !/^(?:a|an|the|please|me|my|)$/.test(word))
    .map((word) => termsOf(word)[0] ?? word);
  const counted = words.map((word, at) => `${word}${words.slice(0, at).filter((other) => other === word).length}`);
  return new Set([...counted, ...words.map((word, at) => `${words[at - 1] ?? ""} ${word}`)]);
}

/** By the cosine of their features, of which the rarer count for more. The nearest comes first. */
export function nearestExamples(examples: readonly Example[], request: string, limit: number): Example[] {
  const own = featuresOf(request);
  const all = examples.map(([text]) => featuresOf(text));
  const weight = (feature: string): number =>
    Math.log(1 + all.length / all.filter((features) => features.has(feature)).length) *
    (feature.includes(" ") ? 0.5 : 1);
  const sum = (features: Iterable<string>): number => [...features].reduce((total, one) => total + weight(one), 0);
  const scores = all.map((features) => sum([...features].filter((one) => own.has(one))) / Math.sqrt(sum(features)));
  return examples
    .map((example, at) => ({ example, score: scores[at] ?? 0 }))
    .filter(({ score }) => score > 0)
    .sort((x, y) => y.score - x.score)
    .slice(0, limit)
    .map(({ example }) => example);
}
