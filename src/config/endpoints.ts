import type { McpStdioEndpoint } from "../communication/types.ts";
import { expandHome, resolvePath } from "./files.ts";
import type { Path, Reading } from "./reading.ts";
import { noteUrl } from "./secrecy.ts";

// What our own entities and imported ones have in common.

export const webSchemes = ["http", "https"];

export const isHeaderName = (name: string): boolean => /^[\w!#$%&'*+.^`|~-]+$/.test(name);
export const isHeaderValue = (value: string): boolean => /^[\t\x20-\x7e\x80-\xff]*$/.test(value);

/** No message quotes the address, which may hold a key. */
export function checkUrl(reading: Reading, path: Path, text: string, schemes: string[]): void {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.host && schemes.includes(url.protocol.slice(0, -1))) return;
  const starts = schemes.map((scheme) => `${scheme}://`).join(" or ");
  reading.report(
    path,
    "CONFIG_URL",
    `"${path.join(".")}" is not a usable URL.`,
    `Give a whole address that starts with ${starts}.`,
  );
}

export function readHeaders(reading: Reading, path: Path, written: [string, string][]): Record<string, string> {
  // `${KEY:-}` and `Bearer ${KEY:-}` mean a header that is sent only if there is a key.
  const headers = written
    .map(([name, value]): [string, string] => [name, value.trim()])
    .filter(([, value]) => value !== "" && !/^bearer$/i.test(value));
  for (const [name, value] of headers) {
    if (isHeaderName(name) && isHeaderValue(value)) continue;
    reading.report(
      [...path, name],
      "CONFIG_HEADER",
      `The header ${JSON.stringify(name)} holds a character that HTTP does not allow.`,
      "Remove spaces and colons from its name, and line breaks and non-Latin characters from its value.",
    );
  }
  return Object.fromEntries(headers);
}

/** `fetch` refuses `user:password@host`, so these move to the header that they stand for. */
export function withBasicAuth(
  reading: Reading,
  text: string,
  headers: Record<string, string>,
): { url: string; headers: Record<string, string> } {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || (!url.username && !url.password)) return { url: text, headers };
  noteUrl(reading.secrets, text);
  const pair = Buffer.from(
    `${url.username}:${url.password}`.replace(/%([0-9a-f]{2})/gi, (_, hex) =>
      String.fromCharCode(Number.parseInt(hex, 16)),
    ),
    "latin1",
  );
  url.username = "";
  url.password = "";
  const hasOwn = Object.keys(headers).some((name) => name.toLowerCase() === "authorization");
  return {
    url: url.href,
    headers: hasOwn ? headers : { ...headers, Authorization: `Basic ${pair.toString("base64")}` },
  };
}

/** Whether a `command` is a program followed by its arguments, rather than a path with a space in it. */
export const isCommandLine = (command: string): boolean => /^[\w.-]+\s+\S/.test(command);

export function stdioEndpoint(
  reading: Reading,
  path: Path,
  { command, args, env, cwd = "." }: { command: string; args: string[]; env: [string, string][]; cwd?: string },
): McpStdioEndpoint {
  if (
    [command, cwd, ...args, ...env.flat()].some((text) => text.includes("\0")) ||
    env.some(([name]) => /^$|=/.test(name))
  ) {
    reading.report(
      path,
      "CONFIG_ENTITY",
      `"${path.at(-1)}" has a setting that no process can be given.`,
      'Remove NUL characters, and give each variable a name without "=".',
    );
  }
  return {
    kind: "mcp-stdio",
    // A bare name is looked up on PATH.
    command: /[/\\]/.test(command) ? resolvePath(reading.root, command) : command,
    args: args.map(expandHome),
    env: Object.fromEntries(env.map(([name, value]) => [name, expandHome(value)])),
    cwd: resolvePath(reading.root, cwd),
  };
}
