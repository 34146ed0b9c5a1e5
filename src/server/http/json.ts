// JSON bodies in and out, with every digit, and in turns short enough that other requests go on.
import { isUtf8 } from "node:buffer";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import express, { type RequestHandler, type Response } from "express";
import { isContainer, type Json, maskText, parseJson } from "../../common/json.ts";
import { jsonPieces } from "../../common/json-pieces.ts";
import { messageOf } from "../../common/problem.ts";
import { serverLimits } from "../../limits/server.ts";
import { refusal } from "../refusal.ts";

/** Before parsing, which cannot be interrupted, and whose time follows the number of values more than of bytes. */
function checkSize(text: string): void {
  const { bodyDepth, bodyValues } = serverLimits;
  let [depth, values, inString] = [0, 0, false];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') inString = !inString;
    else if (inString) at += character === "\\" ? 1 : 0;
    else if (character === "]" || character === "}") depth--;
    else if (character === "," || character === "[" || character === "{") {
      if (character !== "," && ++depth > bodyDepth)
        throw refusal("LIMIT_NESTING", `The body nests deeper than ${bodyDepth} levels.`, "Flatten it.");
      if (++values > bodyValues)
        throw refusal(
          "LIMIT_BODY",
          `The body has over ${bodyValues} values.`,
          "Put large data where a tool can read it.",
        );
    }
  }
}

function parseRounded(text: string): object {
  try {
    const body: unknown = JSON.parse(text);
    if (!isContainer(body)) throw new Error("it is no object");
    return body;
  } catch (error) {
    throw refusal("BODY_SYNTAX", `The body is not JSON: ${messageOf(error)}.`, "Send a JSON object.");
  }
}

/** Decoding would put U+FFFD for what it cannot read, and that would be sent on. */
function checkEncoding(_request: unknown, _response: unknown, bytes: Buffer, charset: string): void {
  if (/^utf-?8$/i.test(charset) && !isUtf8(bytes))
    throw refusal("BODY_SYNTAX", "The body is not UTF-8.", "Encode it as UTF-8.");
}

const parseMasked: RequestHandler = async (request, _response, next) => {
  if (typeof request.body !== "string") return next();
  const text = request.body || "{}";
  const breathe = (): unknown => text.length > 100_000 && nextTurn();
  checkSize(text);
  await breathe();
  request.body = parseRounded(text);
  await breathe();
  const masked = maskText(text);
  await breathe();
  if (masked !== text) request.body = JSON.parse(masked);
  await breathe();
  next();
};

/**
 * Leaves `request.body` with its exact numbers masked, as the protocols' libraries need it: `unmask` what is taken from
 * it. Any content type is read as JSON, as `curl -d` sends it. No form can forge a request: it has no token to send.
 */
export const readJson = [
  express.text({ limit: serverLimits.bodyBytes, type: () => true, verify: checkEncoding }),
  parseMasked,
];

/** A body that was read as bytes, because a signature covers those. It has the same limits as any other. */
export function readJsonBytes(bytes: Uint8Array): Json {
  checkEncoding(undefined, undefined, Buffer.from(bytes), "utf-8");
  const text = new TextDecoder().decode(bytes) || "{}";
  checkSize(text);
  parseRounded(text);
  return parseJson(text);
}

/** In place of `response.json`, which would turn an exact number into text. */
export async function sendJson(response: Response, value: unknown): Promise<void> {
  const pieces = jsonPieces(value);
  const [first, second] = [pieces.next().value, pieces.next().value];
  response.type("json");
  if (second === undefined) return void response.send(first);
  async function* inTurns(): AsyncGenerator<string> {
    yield* [first, second];
    for (const piece of pieces) yield nextTurn(piece);
  }
  await pipeline(Readable.from(inTurns(), { highWaterMark: 1 }), response).catch((error) => {
    if (error.code !== "ERR_STREAM_PREMATURE_CLOSE") throw error; // That one is a client that left.
  });
}
