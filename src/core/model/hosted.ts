// The hosted providers: where each finds its credentials and address, and how it is told of effort and caching.
// Credentials come from variables and named files only. No metadata service is ever asked for them.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { ProblemError } from "../../common/problem.ts";
import type { Effort, ModelOptions } from "../../plan/request.ts";
import type { SdkModel, SdkOptions, SdkSettings } from "./sdk.ts";
import { badSetting, variable, versioned } from "./setting.ts";

interface Shared {
  fetch: typeof fetch;
  headers?: Record<string, string>;
}

export interface HostedModel extends SdkSettings {
  load(shared: Shared): Promise<SdkModel>;
}

/** `name` is without its prefix. Throws a `ProblemError` if the environment lacks what the provider needs. */
type Vendor = (name: string, setting: ModelOptions) => HostedModel;

const googleKeys = ["GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"];
const azureKeys = ["AZURE_OPENAI_API_KEY", "AZURE_API_KEY"];

/** Every variable that holds a provider's secret. */
export const keyVariables = [
  ...["OPENAI_API_KEY", "ANTHROPIC_API_KEY", ...googleKeys, ...azureKeys, "GOOGLE_VERTEX_API_KEY"],
  ...["AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"],
];

const noKey = ({ name }: ModelOptions, lacking: string, remedy: string): ProblemError =>
  new ProblemError({ code: "MODEL_KEY_MISSING", cause: `The model ${name} needs a key, and ${lacking}.`, remedy });

function keyOf(setting: ModelOptions, ...names: string[]): string {
  const key = setting.apiKey ?? variable(...names);
  if (key) return key;
  throw noKey(setting, `${names[0]} is not set`, `Set ${names[0]} and try again.`);
}

function required({ name }: ModelOptions, example: string, ...names: string[]): string {
  const value = variable(...names);
  if (value) return value;
  throw badSetting(`The model ${name} needs ${names[0]}, which is not set.`, `Set it like ${example}.`);
}

function openaiAt(baseURL: string | undefined, apiKey: string, name: string, effort?: Effort): HostedModel {
  return {
    // The library knows reasoning models by name, and on Azure the name is the user's own.
    options: { openai: { store: false, ...(effort && { reasoningEffort: effort, forceReasoning: true }) } },
    load: async (shared) => (await import("@ai-sdk/openai")).createOpenAI({ ...shared, apiKey, baseURL })(name),
  };
}

const claude = (effort: Effort | undefined): SdkSettings => ({
  options: { anthropic: effort === "none" ? { thinking: { type: "disabled" } } : { effort } },
  cacheMark: { anthropic: { cacheControl: { type: "ephemeral" } } },
});

/** Gemini 2.5 takes a number of tokens, and later models a level. */
function gemini(name: string, effort: Effort | undefined): SdkOptions {
  if (!effort) return undefined;
  const thinkingConfig = /gemini-2/.test(name)
    ? { thinkingBudget: { none: 0, low: 1024, medium: 8192, high: 24_576 }[effort] }
    : { thinkingLevel: effort === "none" ? "minimal" : effort };
  return { google: { thinkingConfig } };
}

const bedrock: Vendor = (name, setting) => {
  const apiKey = setting.apiKey ?? variable("AWS_BEARER_TOKEN_BEDROCK");
  if (!apiKey && !(variable("AWS_ACCESS_KEY_ID") && variable("AWS_SECRET_ACCESS_KEY"))) {
    const remedy =
      "Set AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. For a profile, `aws configure export-credentials --format env` prints them.";
    throw noKey(setting, "no AWS credentials are set", remedy);
  }
  const region = required(setting, "us-east-1", "AWS_REGION", "AWS_DEFAULT_REGION");
  const { effort = "none" } = setting;
  return {
    options: effort === "none" ? undefined : { bedrock: { reasoningConfig: { maxReasoningEffort: effort } } },
    // Other models refuse a request that has the mark.
    cacheMark: /claude-(?!3-[^7]|v2|instant)|amazon\.nova/.test(name)
      ? { bedrock: { cachePoint: { type: "default" } } }
      : undefined,
    load: async (shared) =>
      (await import("@ai-sdk/amazon-bedrock")).createAmazonBedrock({ ...shared, apiKey, region })(name),
  };
};

/** The file that is named, or else the one that `gcloud auth application-default login` writes. */
function googleCredentials(setting: ModelOptions): string {
  const named = variable("GOOGLE_APPLICATION_CREDENTIALS");
  const settings = variable("APPDATA") ?? join(homedir(), ".config");
  const file = named ?? join(settings, "gcloud", "application_default_credentials.json");
  if (existsSync(file)) return file;
  const remedy =
    "Name a credentials file in GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`.";
  throw noKey(setting, named ? `there is no file ${named}` : "there are no Google credentials", remedy);
}

/** A Vertex model holds its access token, so one that is kept does not sign in for each call. */
const signedIn = new Map<string, SdkModel>();

const vertex: Vendor = (name, setting) => {
  const isClaude = name.startsWith("claude");
  const settings = isClaude ? claude(setting.effort) : { options: gemini(name, setting.effort) };
  const base = variable("GOOGLE_VERTEX_BASE_URL")?.replace(/\/$/, "");
  const apiKey = isClaude ? undefined : (setting.apiKey ?? variable("GOOGLE_VERTEX_API_KEY"));
  const accessOf = () => {
    if (apiKey) return { apiKey, baseURL: base && `${base}/v1/publishers/google` };
    const keyFilename = googleCredentials(setting);
    const project = required(setting, "my-project", "GOOGLE_CLOUD_PROJECT", "GOOGLE_VERTEX_PROJECT");
    const location = variable("GOOGLE_CLOUD_LOCATION", "GOOGLE_VERTEX_LOCATION") ?? "global";
    const publisher = isClaude ? "anthropic/models" : "google";
    const baseURL = base && `${base}/v1/projects/${project}/locations/${location}/publishers/${publisher}`;
    return { project, location, baseURL, googleAuthOptions: { keyFilename, projectId: project } };
  };
  const access = accessOf();
  return {
    ...settings,
    async load(shared) {
      const create = isClaude
        ? (await import("@ai-sdk/google-vertex/anthropic")).createVertexAnthropic
        : (await import("@ai-sdk/google-vertex")).createVertex;
      const key = JSON.stringify([name, access, shared.headers]);
      if (!signedIn.has(key)) signedIn.set(key, create({ ...shared, ...access })(name));
      return signedIn.get(key) as SdkModel;
    },
  };
};

export const vendors: Record<string, Vendor> = {
  openai: (name, setting) =>
    openaiAt(variable("OPENAI_BASE_URL"), keyOf(setting, "OPENAI_API_KEY"), name, setting.effort),
  anthropic(name, setting) {
    const access = {
      apiKey: keyOf(setting, "ANTHROPIC_API_KEY"),
      baseURL: versioned(variable("ANTHROPIC_BASE_URL"), "v1"),
    };
    return {
      ...claude(setting.effort),
      load: async (shared) => (await import("@ai-sdk/anthropic")).createAnthropic({ ...shared, ...access })(name),
    };
  },
  google(name, setting) {
    const access = {
      apiKey: keyOf(setting, ...googleKeys),
      baseURL: versioned(variable("GOOGLE_GEMINI_BASE_URL"), "v1beta"),
    };
    return {
      options: gemini(name, setting.effort),
      load: async (shared) => (await import("@ai-sdk/google")).createGoogleGenerativeAI({ ...shared, ...access })(name),
    };
  },
  // Azure's v1 API is OpenAI's, under the resource's own address.
  azure(name, setting) {
    const apiKey = keyOf(setting, ...azureKeys);
    const endpoint = required(setting, "https://NAME.openai.azure.com", "AZURE_OPENAI_ENDPOINT");
    return openaiAt(`${endpoint.replace(/(\/openai(\/v1)?)?\/?$/, "")}/openai/v1`, apiKey, name, setting.effort);
  },
  bedrock,
  vertex,
};
