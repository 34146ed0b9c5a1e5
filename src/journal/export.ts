// A journal as one JSON Lines file: a header, a line for each entry, and a line for each large value.
import { isObject } from "../common/json.ts";
import { ProblemError } from "../common/problem.ts";
import { type Chain, tooNew } from "./chain.ts";

const exportVersion = 1;

/** The first key of the header, by which a file is recognised. */
export const exportMark = "hostproofJournal";

export function* exportLines({ run, head, length, links, blobs }: Chain): Generator<string> {
  yield JSON.stringify({ [exportMark]: exportVersion, run, length, head });
  for (const { body, hash } of links) yield `{"hash":"${hash}","entry":${body}}`;
  for (const [hash, text] of blobs) yield `{"blob":"${hash}","value":${text}}`;
}

function parse(line: string): Record<string, unknown> {
  try {
    const value = JSON.parse(line);
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}

/** Leaves every fault but a bad header for `unseal` to find, so that it is reported at its entry. */
export function importChain(text: string, file: string): Chain {
  const [first = "", ...lines] = text.split(/\r?\n/).filter((line) => line.trim() !== "");
  const { [exportMark]: version, run, length, head } = parse(first);
  if (typeof version === "number" && version > exportVersion) throw new ProblemError({ ...tooNew(String(run)), file });
  if (version !== exportVersion || typeof run !== "string" || typeof length !== "number" || typeof head !== "string") {
    const remedy = 'Export it again with "hostproof audit RUN --export FILE", and keep one JSON value a line.';
    throw new ProblemError({
      code: "JOURNAL_HEADER",
      file,
      line: 1,
      cause: "The journal's header is damaged.",
      remedy,
    });
  }
  const chain: Chain = { run, length, head, links: [], blobs: new Map() };
  lines.forEach((line, position) => {
    const { blob, value, hash, entry } = parse(line);
    // Hashes are of the values, so a tool that changes only the spacing breaks none.
    if (typeof blob === "string") chain.blobs.set(blob, JSON.stringify(value) ?? "");
    else if (entry !== undefined) chain.links.push({ hash: String(hash), body: JSON.stringify(entry) });
    // Half a last line is a file cut short, and any other bad line is an edit.
    else if (position < lines.length - 1) chain.links.push({ hash: "", body: line });
  });
  return chain;
}
