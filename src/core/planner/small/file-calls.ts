// The tools of MCP's reference filesystem server, by their names there.
import type { ExampleCall } from "./example.ts";

export const read = (path: string, part = {}): ExampleCall => ["read_text_file", { path, ...part }];
export const write = (path: string, content: string): ExampleCall => ["write_file", { path, content }];
export const move = (source: string, destination: string): ExampleCall => ["move_file", { source, destination }];
export const list = (path: string): ExampleCall => ["list_directory", { path }];
export const folder = (path: string): ExampleCall => ["create_directory", { path }];
export const search = (path: string, pattern: string): ExampleCall => ["search_files", { path, pattern }];
export const edit = (path: string, oldText: string, newText: string): ExampleCall => [
  "edit_file",
  { path, edits: [{ oldText, newText }] },
];
export const generate = (text: string, instructions: string): ExampleCall => ["host/generate", { text, instructions }];
