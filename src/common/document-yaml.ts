import type { Scalar, YAMLError, YAMLMap } from "yaml";
import { Composer, type CST, isAlias, isMap, isScalar, isSeq, Lexer, type ParsedNode, Parser } from "yaml";
import { documentLimits } from "../limits/plan.ts";
import {
  duplicateKey,
  locator,
  notFinite,
  type Offsets,
  type ParsedDocument,
  placeAt,
  type ReadScalar,
  setOwn,
  tooDeep,
  tooLarge,
  tooManyValues,
} from "./document-parts.ts";
import { isObject, type Json, type JsonObject } from "./json.ts";
import { type Place, ProblemError } from "./problem.ts";
import { hidden, secretTag } from "./secrets.ts";

type At = (offset: number) => Place;

const quoteExpression =
  'Put the whole value in quotes, as in "${{ inputs.amount }}": YAML reads a bare { or : as its own.';

const syntax = (cause: string, remedy: string, place: Place): ProblemError =>
  new ProblemError({ code: "FILE_SYNTAX", cause, remedy, ...place });

const tagRefused = (place: Place): ProblemError =>
  new ProblemError({
    code: "FILE_TAG",
    cause: "A value that starts with ! is a YAML tag, and tags are refused: `if: !x` would silently lose its `!`.",
    remedy: 'Put the value in quotes, as in if: "!x", or remove the tag.',
    ...place,
  });

const secretLeftOut = (place: Place): ProblemError =>
  new ProblemError({
    code: "PLAN_SECRET",
    cause: `This value was printed with "${hidden}" where it held a secret, and that would be sent instead.`,
    remedy: `Put the value back or make it an input, and remove ${secretTag}.`,
    ...place,
  });

const hardSpace = (place: Place): ProblemError =>
  syntax(
    "This line has a no-break space, which YAML does not take for a space.",
    "Type its spaces again. Text copied from a web page often has these.",
    place,
  );

function countTokens(text: string, file: string): void {
  // No text has more than two tokens a character, so a small file needs no extra pass.
  if (text.length * 2 < documentLimits.yamlTokens) return;
  let count = 0;
  for (const _ of new Lexer().lex(text)) {
    if (++count <= documentLimits.yamlTokens) continue;
    throw tooLarge(`${documentLimits.yamlTokens.toLocaleString("en-US")} YAML tokens (JSON may be larger)`, { file });
  }
}

/** Tags and depth are caught here, token by token, before the library's recursive stage sees them. */
function* parseTokens(text: string, at: At): Generator<CST.Token> {
  const parser = new Parser();
  let inScalar = false;
  for (const lexeme of new Lexer().lex(text)) {
    if (!inScalar && lexeme[0] === "!") throw (lexeme === secretTag ? secretLeftOut : tagRefused)(at(parser.offset));
    // The lexer announces each plain or block scalar with this control character.
    inScalar = !inScalar && lexeme === "\x1f";
    yield* parser.next(lexeme);
    if (parser.stack.length > documentLimits.depth + 2) throw tooDeep(at(parser.offset));
  }
  yield* parser.end();
}

function explain(error: YAMLError, text: string, place: Place): ProblemError {
  const line = text.split("\n", place.line).at(-1) ?? "";
  if (/(^ *|[:-])\u00a0/.test(line)) return hardSpace(place);
  // The library quotes the offending text after a colon, and that text may be a secret.
  const cause = `This is not valid YAML: ${error.message.replace(/(: |\n).*/s, "")}.`;
  if (/^[^"']*\$\{|[:,[]\s*\$\{/.test(line)) return syntax(cause, quoteExpression, place);
  if (error.code === "TAB_AS_INDENT") return syntax(cause, "Indent with spaces.", place);
  if (error.code === "BAD_DQ_ESCAPE") return syntax(cause, "Use single quotes, or write each backslash twice.", place);
  return syntax(cause, 'Check the indentation and brackets, and put quotes around a value that holds ": ".', place);
}

interface Anchored {
  value: Json;
  values: number;
  chars: number;
  height: number;
}

/** Turns the library's nodes into JSON. Its own conversion takes quadratic time in keys and aliases. */
class Builder {
  readonly offsets: Offsets = new Map();
  readonly #anchors = new Map<string, Anchored>();
  readonly #at: At;
  readonly #readScalar: ReadScalar;
  #values = 0;
  #chars = 0;
  #deepest = 0;

  constructor(at: At, readScalar: ReadScalar) {
    this.#readScalar = readScalar;
    this.#at = at;
  }

  build(node: ParsedNode | null, depth: number): Json {
    if (node === null) return null;
    if (isAlias(node)) return this.#expand(node.source, depth, node.range[0]);
    if (!node.anchor) return this.#content(node, depth);
    const [values, chars, deepest] = [this.#values, this.#chars, this.#deepest];
    this.#anchors.delete(node.anchor);
    this.#deepest = depth;
    const value = this.#content(node, depth);
    const size = { values: this.#values - values, chars: this.#chars - chars, height: this.#deepest - depth };
    this.#anchors.set(node.anchor, { value, ...size });
    this.#deepest = Math.max(deepest, this.#deepest);
    return value;
  }

  #count(values: number, chars: number, depth: number, offset: number): void {
    this.#values += values;
    this.#chars += chars;
    this.#deepest = Math.max(this.#deepest, depth);
    if (depth > documentLimits.depth) throw tooDeep(this.#at(offset));
    if (this.#values > documentLimits.values) throw tooManyValues(this.#at(offset));
    if (this.#chars <= documentLimits.bytes) return;
    throw tooLarge(`${documentLimits.bytes / 1024 / 1024} MB, with every alias written out`, this.#at(offset));
  }

  #expand(name: string, depth: number, offset: number): Json {
    const anchored = this.#anchors.get(name);
    if (!anchored) {
      const cause = "A value that starts with * is a YAML alias, and no anchor of that name ends before it.";
      throw syntax(cause, 'If it is a pattern, put it in quotes, as in "*/send".', this.#at(offset));
    }
    this.#count(anchored.values, anchored.chars, depth + anchored.height, offset);
    return anchored.value;
  }

  #content(node: ParsedNode, depth: number): Json {
    if (isScalar(node)) return this.#scalar(node, depth);
    this.#count(1, 0, depth + 1, node.range[0]);
    if (isMap(node)) return this.#mapping(node, depth + 1);
    const items = isSeq(node) ? node.items : [];
    const list = items.map((item) => this.build(item, depth + 1));
    this.offsets.set(
      list,
      items.map((item) => (item.range ?? node.range)[0]),
    );
    return list;
  }

  #scalar(node: Scalar.Parsed, depth: number): Json {
    this.#count(1, node.source.length, depth, node.range[0]);
    const read = node.value as Json;
    const value = typeof read === "number" || typeof read === "boolean" ? this.#readScalar(read, node.source) : read;
    if (typeof value === "number" && !Number.isFinite(value)) throw notFinite(this.#at(node.range[0]));
    return value;
  }

  #mapping(node: YAMLMap.Parsed, depth: number): JsonObject {
    const object: JsonObject = {};
    const offsets = new Map<string | number, number>();
    for (const { key, value } of node.items) {
      const offset = (key?.range ?? node.range)[0];
      if (!isScalar(key)) {
        throw syntax("A key here is a list, a mapping or an alias, not a name.", quoteExpression, this.#at(offset));
      }
      if (key.type === "PLAIN" && /(^|:)\u00a0/.test(key.source)) throw hardSpace(this.#at(offset));
      this.#count(0, key.source.length, depth, offset);
      const first = offsets.get(key.source);
      if (first !== undefined) throw duplicateKey(key.source, this.#at(first), this.#at(offset));
      offsets.set(key.source, offset);
      const built = this.build(value, depth);
      if (key.source === "<<" && key.type === "PLAIN") this.#merge(object, built, offset);
      else setOwn(object, key.source, built);
    }
    this.offsets.set(object, offsets);
    return object;
  }

  #merge(object: JsonObject, sources: Json, offset: number): void {
    for (const source of Array.isArray(sources) ? sources : [sources]) {
      if (!isObject(source)) throw syntax("<< merges mappings only.", "Give it an alias of one.", this.#at(offset));
      for (const [key, value] of Object.entries(source)) if (!Object.hasOwn(object, key)) setOwn(object, key, value);
    }
  }
}

export function parseYaml(text: string, file: string, readScalar: ReadScalar): ParsedDocument {
  const at: At = (offset) => placeAt(text, file, offset);
  countTokens(text, file);
  const composer = new Composer({ schema: "core", uniqueKeys: false, merge: false });
  const builder = new Builder(at, readScalar);
  let value: Json = null;
  for (const document of composer.compose(parseTokens(text, at), true, text.length)) {
    const [error] = document.errors;
    if (error) throw explain(error, text, at(error.pos[0]));
    const built = builder.build(document.contents, 0);
    if (built !== null && value !== null) {
      throw syntax("A second YAML document starts here.", "Keep one document in a file.", at(document.range[0]));
    }
    value ??= built;
  }
  return { value, locate: locator(text, file, value, builder.offsets) };
}
