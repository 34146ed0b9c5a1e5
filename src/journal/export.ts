// A journal as one JSON Lines file: a header, a line for each entry, and a line for each large value and file.
import { isObject, type JsonObject, parseJson, stringifyJson } from "../common/json.ts";
import { ProblemError } from "../common/problem.ts";
import { type Chain, tooNew } from "./chain.ts";

/** Version 2 adds each entry's `payload`, and files. */
const exportVersion = 2;

/** The first key of the header, by which a file is recognised. */
export const exportMark = "hostproofJournal";

export function* exportLines({ run, head, length, links, blobs, files }: Chain): Generator<string> {
  yield JSON.stringify({ [exportMark]: exportVersion, run, length, head });
  for (const { body, hash, payload } of links)
    yield `{"hash":"${hash}","entry":${body}${payload === undefined ? "" : `,"payload":${payload}`}}`;
  for (const [hash, text] of blobs) yield `{"blob":"${hash}","value":${text}}`;
  for (const [hash, bytes] of files ?? [])
    yield `{"file":"${hash}","base64":"${Buffer.from(bytes).toString("base64")}"}`;
}

function parse(line: string): JsonObject {
  try {
    const value = parseJson(line);
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}

/** Leaves every fault but a bad header for `readChain` to find, so that it is reported at its entry. */
export function importChain(text: string, file: string): Chain {
  const [first = "", ...lines] = text.split(/\r?\n/).filter((line) => line.trim() !== "");
  const { [exportMark]: version, run, length, head } = parse(first);
  if (typeof version === "number" && version > exportVersion) throw new ProblemError({ ...tooNew(String(run)), file });
  if (
    (version !== 1 && version !== 2) ||
    typeof run !== "string" ||
    typeof length !== "number" ||
    typeof head !== "string"
  ) {
    const remedy = 'Export it again with "hostproof audit RUN --export FILE", and keep one JSON value a line.';
    throw new ProblemError({
      code: "JOURNAL_HEADER",
      file,
      line: 1,
      cause: "The journal's header is damaged.",
      remedy,
    });
  }
  const chain: Chain = { run, length, head, links: [], blobs: new Map(), files: new Map() };
  lines.forEach((line, position) => {
    const { blob, value, file: named, base64, hash, entry, payload } = parse(line);
    // Hashes are of the values, so a tool that changes only the spacing breaks none.
    if (typeof blob === "string") chain.blobs.set(blob, stringifyJson(value));
    else if (typeof named === "string") chain.files?.set(named, Buffer.from(String(base64), "base64"));
    else if (entry !== undefined) {
      const data = payload === undefined ? undefined : stringifyJson(payload);
      chain.links.push({ hash: String(hash), body: stringifyJson(entry), payload: data });
    }
    // Half a last line is a file cut short, and any other bad line is an edit.
    else if (position < lines.length - 1) chain.links.push({ hash: "", body: line });
  });
  return chain;
}
