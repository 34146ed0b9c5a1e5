// The tools of MCP's reference filesystem server, by their names there.
import type { Call } from "./example.ts";

export const read = (path: string, part = {}): Call => ["read_text_file", { path, ...part }];
export const write = (path: string, content: string): Call => ["write_file", { path, content }];
export const move = (source: string, destination: string): Call => ["move_file", { source, destination }];
export const list = (path: string): Call => ["list_directory", { path }];
export const folder = (path: string): Call => ["create_directory", { path }];
export const search = (path: string, pattern: string): Call => ["search_files", { path, pattern }];
export const edit = (path: string, oldText: string, newText: string): Call => [
  "edit_file",
  { path, edits: [{ oldText, newText }] },
];
export const generate = (text: string, instructions: string): Call => ["host/generate", { text, instructions }];
