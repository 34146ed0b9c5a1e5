// The output, text and files of a task that completed.
import type { Part } from "@a2a-js/sdk";
import { type Attachment, attachmentOf } from "../../common/file.ts";
import { isContainer, type Json, textOf } from "../../common/json.ts";
import { bounded, jsonIn, parsedOrText } from "../output.ts";
import type { ConnectionContext, Outcome } from "../types.ts";
import { dataIn, isDraft, isFile, isThought, isToolStep, textsIn } from "./parts.ts";

/** What an agent left when it completed. */
export interface Completion {
  kind: "completed";
  /** The parts of each artifact. */
  artifacts: Part[][];
  /** The parts of its closing message. */
  said: Part[];
  /** Its last note of progress, which is no answer. */
  note: string;
}

/** Gives the file at an address, or nothing if it is to stay a link. Throws if it should be there and is not. */
export type Download = (url: string, bytesMax: number) => Promise<{ bytes: Uint8Array; type?: string } | undefined>;

/** On the routes of `isOldProtobuf`, such bytes may be the file or its encoding. */
export const hasBase64File = ({ artifacts, said }: Completion): boolean =>
  [...artifacts.flat(), ...said].some(
    ({ content }) =>
      content?.$case === "raw" &&
      /^[A-Za-z\d+/][A-Za-z\d+/=]*$/.test(content.value.toString("latin1")) &&
      content.value.length % 4 === 0,
  );

/** Throws what `download` throws. */
export async function resultOf(
  skill: string,
  completion: Completion,
  download: Download,
  context: ConnectionContext,
): Promise<Outcome> {
  const [said = [], ...artifacts] = answerIn([completion.said, ...completion.artifacts]);
  const made = artifacts.flat();
  const { files, links, values } = await filesIn([...made, ...said], download, context.outputBytesMax);
  const pieces = artifacts.map(textsIn).filter((texts) => texts.some(Boolean));
  const words = pieces.map((texts) => texts.join("")).join("\n") || textsIn(said).join("\n");

  const output = (): Json => {
    if (dataIn(made).length > 0) return oneOrList(dataIn(made));
    const written = pieces.length > 0 ? valueIn(pieces, words, made) : undefined;
    if (isContainer(written)) return written;
    if (written === undefined && made.some(isFile)) return oneOrList(values.slice(0, made.filter(isFile).length));
    if (dataIn(said).length > 0) return oneOrList(dataIn(said));
    if (written !== undefined) return written;
    // The SDK reads `data: null` as a part with no content.
    const isNull = (parts: Part[]): boolean => parts.length > 0 && parts.every(({ content }) => !content);
    if (isNull(made)) return null;
    if (words !== "") return valueIn([textsIn(said)], words, said);
    if (values.length > 0) return oneOrList(values);
    return isNull(said) ? null : "";
  };
  const value = output();
  const isFiles = files.length > 0 && dataIn([...made, ...said]).length === 0;
  const told = words || (isFiles ? "" : textOf(value) || completion.note);
  const text = [told, ...links.filter((link) => !told.includes(link))].filter(Boolean).join("\n");
  return bounded(skill, value, text, context, files);
}

const oneOrList = (values: Json[]): Json => (values.length === 1 ? (values[0] as Json) : values);

/** Leaves out thoughts. Drafts and the use of tools count only where an agent gave nothing better. */
function answerIn(groups: Part[][]): Part[][] {
  let kept = groups.map((parts) => parts.filter((part) => !isThought(part)));
  for (const isAside of [isToolStep, isDraft]) {
    const rest = kept.map((parts) => parts.filter((part) => !isAside(part)));
    if (rest.some((parts) => parts.length > 0)) kept = rest;
  }
  return kept;
}

/** `pieces` are the texts of each artifact. A stream may cut one JSON value anywhere, or send a list an item at a time. */
function valueIn(pieces: string[][], words: string, parts: Part[]): Json {
  const all = pieces.flat();
  const whole = jsonIn(all.join(""));
  const isDeclared = pieces.length === 1 && parts.some(({ mediaType }) => /[/+]json\b/i.test(mediaType));
  if (whole !== undefined && (isContainer(whole) || isDeclared)) return whole;
  for (const texts of [pieces.map((texts) => texts.join("")), all.filter((text) => text.trim() !== "")]) {
    if (texts.length > 1 && texts.every((text) => isContainer(jsonIn(text)))) return texts.map(parsedOrText);
  }
  return parsedOrText(words);
}

/** `values` has one for each file part, in order. */
async function filesIn(parts: Part[], download: Download, bytesMax: number) {
  const [files, links, values]: [Attachment[], string[], Json[]] = [[], [], []];
  let room = bytesMax;
  for (const { content, filename, mediaType } of parts) {
    if (content?.$case !== "raw" && content?.$case !== "url") continue;
    const found = content.$case === "raw" ? { bytes: content.value, type: "" } : await download(content.value, room);
    if (found) {
      const attachment = attachmentOf(found.bytes, { name: filename, type: mediaType || found.type });
      room -= found.bytes.length;
      files.push(attachment);
      values.push(attachment.file);
    } else {
      links.push(String(content.value));
      values.push({ filename, mediaType, url: String(content.value) });
    }
  }
  return { files, links, values };
}
