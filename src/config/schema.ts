import { z } from "zod";
import { durationPattern } from "../common/duration.ts";
import { signatureSchemes } from "../communication/webhooks.ts";
import { noticeKinds } from "../journal/notices.ts";
import { ruleSchema } from "../policy/rules.ts";

const text = z.string().min(1);
/** YAML reads `8080` and `true` as other types, but a process or a header takes text. */
const scalar = z.union([z.string(), z.number(), z.boolean()]);
const mapping = z.record(z.string(), z.unknown());
const duration = z
  .string()
  .regex(durationPattern, "a duration is a number and a unit, such as 500ms, 30s, 5m, 24h or 2d");
const count = (least: number): z.ZodInt => z.int().min(least);

const entity = {
  description: z.string().optional().describe("A note for people."),
  disabled: z.boolean().optional().describe("Lists the entity, but never starts or calls it."),
  connectTimeout: duration.optional().describe("How long it may take to start and say what it offers."),
};

const remote = {
  headers: z.record(z.string(), scalar).optional().describe("Sent with every request. An empty one is left out."),
  tls: z
    .strictObject({
      ca: text.optional().describe("A PEM file of certificate authorities to trust."),
      cert: text.optional().describe("A PEM file with the client certificate. Needs `key`."),
      key: text.optional().describe("A PEM file with the client certificate's private key."),
    })
    .optional()
    .describe("A custom certificate authority, or a client certificate."),
  insecure: z.boolean().optional().describe("Allows traffic without TLS to a host that is not loopback."),
};

const delegate = z
  .boolean()
  .optional()
  .describe("Sends it the delegation chain (who asked, with their scopes), although it does not announce support.");

const mcpServerSchema = z.strictObject({
  command: text.optional().describe("The program that serves MCP on stdio. Give this or `url`."),
  args: z.array(scalar).optional().describe("The program's arguments. No shell reads them."),
  env: z.record(z.string(), scalar).optional().describe("Variables for the program, on top of a minimal set."),
  cwd: text.optional().describe("The program's working folder. Default: the config's folder."),
  url: text.optional().describe("The address of a remote server. Give this or `command`."),
  transport: z.enum(["http", "sse"]).optional().describe("Default: Streamable HTTP, then SSE if that is refused."),
  type: z.enum(["stdio", "http", "sse"]).optional().describe("The transport, as other MCP clients write it."),
  oauth: z
    .strictObject({
      clientId: text.optional().describe("For a server that does not register clients by itself."),
      clientSecret: text.optional().describe("That client's secret."),
      scope: text.optional().describe("The scopes to ask for, separated by spaces."),
      grant: z
        .enum(["authorization_code", "client_credentials"])
        .optional()
        .describe("With client_credentials, the client signs in by itself. Default: a person does."),
    })
    .optional()
    .describe("Settings for `hostproof credentials login`."),
  delegate,
  ...remote,
  ...entity,
});

const agentSchema = z.strictObject({
  url: text.describe("The agent's address, or that of its Agent Card."),
  version: z.literal(["1.0", "0.3", 1, 0.3]).optional().describe("The A2A version, if the card has it wrong."),
  transport: z.enum(["jsonrpc", "http+json", "grpc"]).optional().describe("Default: what the card prefers."),
  streaming: z.boolean().optional().describe("Whether to stream or poll. Default: what the card says."),
  keys: z.array(mapping).min(1).optional().describe("Public JWKs. The card must be signed by one of them."),
  delegate,
  ...remote,
  ...entity,
});

const apiSchema = z.strictObject({
  openapi: text.optional().describe("The path or URL of an OpenAPI 3 document. Give this or `proto`."),
  proto: text.optional().describe("The path of a .proto file. Give this or `openapi`."),
  url: text.optional().describe("The service's address. For OpenAPI the default is the document's first server."),
  operations: z.array(text).min(1).optional().describe("Patterns such as Post*: only these operations are offered."),
  ...remote,
  ...entity,
});

const overrideSchema = z.strictObject({
  effect: z.enum(["read", "idempotent", "write"]).optional().describe("Decides what may be retried or needs approval."),
  description: z.string().optional().describe("What the planner reads, in place of the entity's own words."),
  trusted: z.boolean().optional().describe("Nobody outside can put text into its results, so they steer no call."),
  outward: z
    .boolean()
    .optional()
    .describe("For a read. false: what it is given goes nowhere else. true: anything that it is given may."),
  timeout: duration.optional().describe("The hard cap on one attempt."),
  idleTimeout: duration.optional().describe("The longest silence in one attempt. Progress resets it."),
  outputSchema: mapping.optional().describe("A JSON Schema for the result, for a tool that publishes none."),
  idempotencyArg: text.optional().describe("The argument in which the host puts a key that the tool honours."),
  base64Args: z
    .array(text)
    .optional()
    .describe("An MCP tool's arguments that take a file as base64, if its schema does not say so."),
  idempotencyHeader: text.optional().describe("As idempotencyArg, for a header that the API's document lacks."),
  idempotencyWindow: duration
    .optional()
    .describe("How long the peer remembers an idempotency key. No call is sent again after that. Default: 15m."),
  repeatable: z.boolean().optional().describe("Doing it twice is harmless, so nobody is asked about a repeat."),
  failedIf: text.optional().describe("CEL over the result, such as !output.ok: true if the peer refused the call."),
  reconcile: z
    .strictObject({
      call: text.describe("A read, as entity/name."),
      with: mapping.optional().describe("Its arguments. `${{ args.NAME }}` reads those of the write."),
      doneIf: text.describe("CEL over `output` and `args`: true only if the write happened."),
    })
    .optional()
    .describe("A read that can prove that a write in doubt happened."),
  probe: z
    .strictObject({
      with: mapping.optional().describe("The probe's arguments."),
      expect: text.optional().describe("CEL over `output` that must hold."),
    })
    .optional()
    .describe("Calls this read during validation, to judge the entity's behaviour."),
});

const limitsSchema = z.strictObject({
  concurrency: count(1).optional().describe("Calls in flight at once."),
  calls: count(0).optional().describe("Calls to entities in one request, retries included."),
  tokensPerDay: count(0)
    .optional()
    .describe("Model tokens of one user in a day, from midnight UTC. Default: no limit."),
  tokens: count(0).optional().describe("Model tokens in one request, read and written."),
  time: duration.optional().describe("The whole request, waits included."),
  timeout: duration.optional().describe("One attempt of a call that sets no timeout."),
  idleTimeout: duration.optional().describe("Silence within such an attempt."),
  wait: duration.optional().describe("An approval, question or outcome."),
  modelTimeout: duration.optional().describe("One reply of the model."),
  cancelTimeout: duration.optional().describe("A canceled call's time to settle."),
  backoff: duration.optional().describe("The pause before the first retry. It doubles with each."),
  questions: count(0).optional().describe("Questions about one request."),
  repairs: count(0).optional().describe("Times that a model's plan is sent back."),
  replans: count(0).optional().describe("New plans after a model's plan failed."),
  rounds: count(1).optional().describe("Plans of one request, where the model looks at results before the next."),
  outputBytes: count(1).optional().describe("The size of one call's result."),
  resultBytes: count(1).optional().describe("The size of all the results of one run, with their files."),
  depth: count(1).optional().describe("Hosts that a delegated request may pass through, the first included."),
});

const price = z.number().min(0);

const modelSchema = z.union([
  text,
  z.strictObject({
    name: text.describe("PROVIDER:NAME, or with url the model's name on that server."),
    url: text.optional().describe("The base URL of an OpenAI-compatible server, usually ending in /v1."),
    apiKey: z.string().optional().describe("In place of the key in the provider's variable."),
    headers: z.record(z.string(), z.string()).optional().describe("Sent with each call."),
    contextTokens: count(1).optional().describe("The size of the model's context."),
    replyTokens: count(1)
      .optional()
      .describe("The longest reply, with its reasoning. Default: 32,000, or a quarter of the context."),
    effort: z.enum(["none", "low", "medium", "high"]).optional().describe("How much the model reasons."),
    price: z
      .strictObject({ input: price, output: price, cachedInput: price.optional(), cacheWrite: price.optional() })
      .optional()
      .describe("Of a million tokens: input, output, and optionally cachedInput and cacheWrite."),
  }),
]);

const userSchema = z.strictObject({
  token: z.string().optional().describe("This user's bearer token."),
  scopes: z.array(text).optional().describe("Patterns of the capabilities that this user may call. Default: none."),
  groups: z.array(text).optional().describe("Groups in which they approve, for a rule's `by: [group:NAME]`."),
});

const oidcSchema = z.strictObject({
  issuer: text.describe("The provider's issuer URL."),
  clientId: text.describe("This host's client id there. Its redirect URI is the server's address and /auth/callback."),
  clientSecret: z.string().optional().describe("That client's secret, if it has one."),
  groups: z
    .record(z.string(), z.array(text))
    .optional()
    .describe("The scopes of each of the provider's groups. Someone in none of them is not let in."),
  groupsClaim: text.optional().describe("The claim that lists a user's groups. Default: groups."),
  userClaim: text.optional().describe("The claim that names a user. They must not be able to change it. Default: sub."),
  scope: text.optional().describe("What to ask for. Default: openid, and those of profile, email and groups on offer."),
  audience: z
    .union([text, z.array(text)])
    .optional()
    .describe("What the `aud` of a program's token may be, besides `clientId`."),
});

const secrets = z.union([z.string(), z.array(z.string()).min(1)]);

const triggerSchema = z.strictObject({
  cron: text.optional().describe("A schedule: minute, hour, day, month and weekday. A sixth field, first, is seconds."),
  timezone: text.optional().describe("The schedule's time zone, such as Europe/Berlin. Default: UTC."),
  overlap: z
    .enum(["skip", "allow"])
    .optional()
    .describe("Whether a schedule fires while its last run is still at work. Default: skip."),
  late: duration.optional().describe("How overdue a firing may be and still start a run. Default: 1h."),
  webhook: z
    .strictObject({
      secret: secrets.describe("What the sender signs with. A list, while one secret replaces another."),
      signature: z.enum(signatureSchemes).optional().describe("The sender's scheme. Default: standard."),
    })
    .optional()
    .describe("Takes deliveries at POST /hooks/NAME. Give this or `cron`."),
  if: text.optional().describe("CEL over `body` and `headers`: the deliveries that this webhook is for."),
  key: text
    .optional()
    .describe("CEL over `body` and `headers`. One key starts one run. Default: the sender's id of the delivery."),
  playbook: text.optional().describe("The playbook to start."),
  event: text.optional().describe("In place of `playbook`: the event that a webhook delivers, under `key`."),
  inputs: mapping
    .optional()
    .describe("The playbook's inputs, or the event's data. `${{ }}` reads `body` and `headers`, or `firing.time`."),
  user: text.optional().describe("Whose run it is, and whose scopes apply. Default: the local user."),
  description: z.string().optional().describe("A note for people."),
});

const noticeKind = z.enum(noticeKinds);

const notifySchema = z.strictObject({
  on: z
    .union([noticeKind, z.array(noticeKind).min(1)])
    .describe("What to tell of: approval, outcome, question, completed, failed or canceled."),
  call: text.optional().describe("The capability that delivers the notice. Give this or `url`."),
  with: mapping.optional().describe("Its arguments. `${{ notice.text }}` and `${{ notice.url }}` read the notice."),
  user: text.optional().describe("Whose scopes and credentials the call uses. Default: the local user."),
  url: text.optional().describe("Where to POST the notice."),
  secret: secrets.optional().describe("Signs the POST, as Standard Webhooks does."),
  insecure: remote.insecure,
  args: z.boolean().optional().describe("Adds a call's arguments, a question's words and a run's summary."),
  name: text.optional().describe("What lists call this entry. Default: its `call`, or the host of its `url`."),
});

const engineSchema = z.strictObject({
  temporal: text.describe("The address of the Temporal server, as HOST:PORT."),
  postgres: text.describe("The URL of the PostgreSQL database, as postgres://USER:PASSWORD@HOST:PORT/DATABASE."),
  namespace: text.optional().describe("The Temporal namespace. Default: default."),
  taskQueue: text.optional().describe("The Temporal task queue that this host's workers poll. Default: hostproof."),
  apiKey: z.string().optional().describe("Temporal's API key."),
  tls: remote.tls.describe("Turns on TLS to Temporal. It may name a certificate authority, or a client certificate."),
  insecure: remote.insecure,
});

/** Every section may be null, which is what YAML makes of one whose entries are all commented out. */
export const configSchema = z.strictObject({
  $schema: z.string().optional().describe("For editors."),
  version: z.literal(1).optional().describe("The version of this format."),
  name: text.optional().describe("This host's name on a delegation chain. Default: the name of the config's folder."),
  model: modelSchema
    .nullish()
    .describe("PROVIDER:NAME (openai, anthropic, google, azure, bedrock, vertex or ollama), NAME@URL, or a mapping."),
  guard: text.nullish().describe("A module whose default export may clarify or decline a request before planning."),
  import: z.array(text).nullish().describe("Other clients' MCP configs, read as they are."),
  mcpServers: z.record(z.string(), mcpServerSchema).nullish().describe("MCP servers, by entity name."),
  agents: z.record(z.string(), agentSchema).nullish().describe("A2A agents, by entity name."),
  apis: z.record(z.string(), apiSchema).nullish().describe("REST and gRPC services, by entity name."),
  capabilities: z
    .record(z.string(), overrideSchema)
    .nullish()
    .describe(
      "Your word on the capabilities that fit a pattern such as bank/*. It wins over an entity's own hints, and the most specific pattern wins.",
    ),
  playbooks: z.array(text).nullish().describe("Folders or files of written plans that a request can select."),
  users: z.record(z.string(), userSchema).nullish().describe("Users other than the local one, who has every scope."),
  auth: z
    .strictObject({ oidc: oidcSchema.optional().describe("An OpenID Connect provider.") })
    .nullish()
    .describe("Lets people sign in to `serve` through your identity provider."),
  policy: z.array(ruleSchema).nullish().describe("Rules that every call must pass."),
  gateway: z
    .array(text)
    .nullish()
    .describe(
      "The capabilities, such as erp/*, that `mcp` and `serve` offer to outside agents as MCP tools. One that starts with ! is left out.",
    ),
  triggers: z.record(z.string(), triggerSchema).nullish().describe("Schedules and webhooks, which `serve` fires."),
  retention: duration.optional().describe("`serve` and `worker` remove runs this long after they end. Default: never."),
  notify: z.array(notifySchema).nullish().describe("Who is told when a run waits or ends."),
  limits: limitsSchema.nullish().describe("The bounds of one request."),
  engine: engineSchema
    .nullish()
    .describe("Hands runs to `hostproof worker` processes. Default: this process runs them."),
});

export type Config = z.infer<typeof configSchema>;
export type McpServerConfig = z.infer<typeof mcpServerSchema>;
export type AgentConfig = z.infer<typeof agentSchema>;
export type ApiConfig = z.infer<typeof apiSchema>;
export type TriggerConfig = z.infer<typeof triggerSchema>;
export type NotifyConfig = z.infer<typeof notifySchema>;
export type EngineConfig = z.infer<typeof engineSchema>;
export type OverrideConfig = z.infer<typeof overrideSchema>;

export const entitySections = ["mcpServers", "agents", "apis"] as const;
export type EntitySection = (typeof entitySections)[number];
