import { homedir } from "node:os";
import { join, relative, sep } from "node:path";
import { isObject } from "../../common/json.ts";
import { type Problem, ProblemError } from "../../common/problem.ts";
import { Secrets } from "../../common/secrets.ts";
import { ollamaUrl } from "../../core/model/ollama.ts";
import { configLimits } from "../../limits/config.ts";
import { statOf } from "../files.ts";
import { projectConfigs, userConfigs } from "../import/clients.ts";
import { readImportFile } from "../import/file.ts";
import { isFileServer } from "./playbooks.ts";

/** Another client's config that has servers in it. */
export interface FoundConfig {
  /** As it goes under `import`. */
  path: string;
  /** The client whose user-level file it is. Absent for a file of the project. */
  client?: string;
  servers: string[];
  /** Which of them is the reference filesystem server. */
  fileServer?: string;
}

export interface FoundModel {
  model: string;
  /** Why it is offered. */
  source: string;
}

const slashed = (path: string): string => path.replaceAll(sep, "/");

/** The files that could be imported, and what is wrong with them or their servers. Starts nothing. */
export function findConfigs(root: string): { configs: FoundConfig[]; problems: Problem[] } {
  const inProject = projectConfigs.map((path) => ({ file: join(root, path), path, client: undefined }));
  const ofUser = userConfigs()
    .filter(({ file }) => !inProject.some((known) => known.file === file))
    .map(({ file, client }) => {
      const path = file.startsWith(homedir() + sep) ? join("~", relative(homedir(), file)) : file;
      return { file, client, path: slashed(path) };
    });
  const configs: FoundConfig[] = [];
  const problems: Problem[] = [];
  for (const { file, path, client } of [...inProject, ...ofUser]) {
    if (!statOf(file)?.isFile()) continue;
    try {
      const entities = readImportFile(file, root, new Secrets()).map(({ entity }) => entity);
      const [servers, fileServer] = [entities.map(({ name }) => name), entities.find(isFileServer)?.name];
      if (entities.length > 0) configs.push({ path, client, servers, fileServer });
      if (!client) problems.push(...entities.flatMap((entity) => (entity.disabled ? [] : (entity.problems ?? []))));
    } catch (error) {
      if (!(error instanceof ProblemError)) throw error;
      const remedy = 'It was left out. Correct it, then add it under "import".';
      problems.push(...error.problems.map((problem) => ({ ...problem, remedy })));
    }
  }
  return { configs, problems };
}

const hosted = [
  { model: "anthropic:claude-sonnet-5-5", keys: ["ANTHROPIC_API_KEY"] },
  { model: "openai:gpt-5.6", keys: ["OPENAI_API_KEY"] },
  { model: "google:gemini-flash-latest", keys: ["GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"] },
];

async function ollamaModels(): Promise<string[]> {
  try {
    const url = `${ollamaUrl(process.env.OLLAMA_HOST?.trim() || undefined)}/api/tags`;
    const reply = await fetch(url, { signal: AbortSignal.timeout(configLimits.ollamaProbeMs), redirect: "error" });
    const body = await reply.json();
    const models = isObject(body) && Array.isArray(body.models) ? body.models.filter(isObject) : [];
    return models
      .sort((a, b) => Number(b.size ?? 0) - Number(a.size ?? 0))
      .map(({ name }) => (typeof name === "string" ? name : ""))
      .filter((name) => /^[\w./:-]{1,200}$/.test(name) && !/embed|minilm|bge-/i.test(name));
  } catch {
    // No Ollama is the usual case.
    return [];
  }
}

/** Hosted models whose key is set, then Ollama's, the largest first. */
export async function findModels(): Promise<FoundModel[]> {
  const keyed = hosted.flatMap(({ model, keys }) => {
    const key = keys.find((name) => process.env[name]?.trim());
    return key ? [{ model, source: `${key} is set` }] : [];
  });
  return [...keyed, ...(await ollamaModels()).map((name) => ({ model: `ollama:${name}`, source: "Ollama has it" }))];
}
