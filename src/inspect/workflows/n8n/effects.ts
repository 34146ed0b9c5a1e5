// What an n8n node does to the world, from its type and parameters.
import { workflowLimits } from "../../../limits/workflows.ts";
import { type Effect, effectOfName } from "../effects.ts";
import { type N8nNode, textOf } from "./export.ts";

const types = (list: string): Set<string> => new Set(list.split(" "));

const local = types(
  "set noOp if switch filter merge splitInBatches splitOut aggregate summarize sort limit removeDuplicates itemLists " +
    "renameKeys compareDatasets code function functionItem aiTransform dateTime crypto html htmlExtract markdown xml " +
    "compression editImage convertToFile extractFromFile spreadsheetFile moveBinaryData readPDF jwt totp wait form " +
    "respondToWebhook stopAndError executionData toolCalculator toolThink toolCode memoryManager",
);

const models =
  /^(agent|chain|openAi|anthropic|googleGemini|ollama|informationExtractor|textClassifier|sentimentAnalysis|guardrails|toolVectorStore)/;

const webReaders = types(
  "rssFeedRead hackerNews toolSerpApi toolSearXng toolWikipedia toolWolframAlpha perplexity jinaAi tavily braveSearch firecrawl",
);

/** Services whose content others write. */
const shared = types(
  "gmail microsoftOutlook emailReadImap rssFeedRead slack discord microsoftTeams twitter reddit youTube github gitlab " +
    "jira zendesk freshdesk intercom googleDrive googleDocs dropbox microsoftOneDrive",
);

const databases = types("postgres mySql microsoftSql snowflake oracleDatabase crateDb questDb timescaleDb");

export const isStore = (node: N8nNode): boolean =>
  databases.has(serviceOf(node)) || /^(supabase|dataTable|mongoDb|redis|vectorStore)/.test(node.type);

/** An export leaves out a default. These are the operations of common nodes, by resource; "" is the default one. */
const defaults: Record<string, Record<string, string>> = {
  airtable: { "": "get" },
  asana: { "": "create", subtask: "create", taskComment: "add" },
  dataTable: { "": "insert" },
  discord: { "": "create", message: "send" },
  emailSend: { "": "send" },
  github: { "": "create", file: "create", repository: "getIssues" },
  gmail: { "": "send", draft: "create", label: "getAll", thread: "getAll" },
  googleCalendar: { "": "create" },
  googleDocs: { "": "create" },
  googleDrive: { "": "upload", fileFolder: "search", folder: "create" },
  googleSheets: { "": "read", spreadsheet: "create" },
  hubspot: { company: "create", deal: "create", engagement: "create", ticket: "create" },
  jira: { "": "create", issueComment: "add" },
  linear: { "": "create" },
  microsoftOutlook: { "": "send", draft: "create", event: "getAll", folderMessage: "getAll" },
  microsoftSql: { "": "insert" },
  microsoftTeams: { "": "create", channelMessage: "create", chatMessage: "create" },
  mongoDb: { "": "find" },
  mySql: { "": "insert" },
  notion: { "": "create", databasePage: "create", block: "append", database: "get" },
  postgres: { "": "insert" },
  readWriteFile: { "": "read" },
  salesforce: { "": "create", contact: "create", opportunity: "create", search: "query" },
  slack: { "": "post", message: "post", channel: "create", file: "upload", user: "info" },
  stripe: { "": "get", charge: "get", customer: "get" },
  supabase: { "": "create" },
  telegram: { "": "sendMessage", chat: "get", file: "get" },
  trello: { "": "create" },
  twilio: { "": "send" },
  whatsApp: { "": "sendTemplate" },
};

/** `gmail`, for `gmailTool` and `gmailTrigger` too. */
export const serviceOf = ({ type }: N8nNode): string => type.replace(/(?<=.)(Tool|Trigger)$/, "");

function operationOf(node: N8nNode): string {
  const { operation, resource, mode } = node.parameters;
  if (node.type.startsWith("vectorStore")) return textOf(mode) ?? "retrieve";
  return textOf(operation) ?? textOf(defaults[serviceOf(node)]?.[textOf(resource) ?? ""]) ?? "";
}

export const isTrigger = ({ type }: N8nNode): boolean =>
  type.endsWith("Trigger") || /^(webhook|cron|interval|emailReadImap|start)$/.test(type);

/** A node at which the run stops until someone outside acts. */
export const waitsForPerson = ({ type, parameters: { operation, resume } }: N8nNode): boolean =>
  operation === "sendAndWait" ||
  (type === "form" && operation !== "completion") ||
  (type === "wait" && (resume === "webhook" || resume === "form"));

export function effectOf(node: N8nNode): Effect {
  const service = serviceOf(node);
  if (isTrigger(node)) return { kind: "local", outside: shared.has(service) && !/^(slack|discord)$/.test(service) };
  if (local.has(service) || waitsForPerson(node)) return { kind: "local" };
  if (models.test(service)) return { kind: "read" };
  if (webReaders.has(service)) return { kind: "read", outside: true };
  if (service === "httpRequest" || service === "toolHttpRequest") return httpEffect(node);
  // What a call does, only the server knows.
  if (service === "mcpClient") return { kind: "unknown" };
  const operation = operationOf(node);
  if (operation === "executeQuery") return sqlEffect(sqlOf(node));
  if (/^row(Not)?Exists$/.test(operation)) return { kind: "read" };
  if (operation === "appendOrUpdate") return { kind: "idempotent" };
  const { kind } = operation.startsWith("=") ? ({ kind: "unknown" } as const) : effectOfName(operation);
  return { kind, outside: kind === "read" && shared.has(service) };
}

function httpEffect({ parameters }: N8nNode): Effect {
  const method = textOf(parameters.method ?? parameters.requestMethod) ?? "GET";
  if (/^(GET|HEAD|OPTIONS)$/.test(method)) return { kind: "read", outside: true };
  if (/^(PUT|DELETE)$/.test(method)) return { kind: "idempotent" };
  const asks =
    /\/(search|query|graphql|embeddings|completions|responses|scrape|crawl)\b|:generateContent|api\.anthropic/;
  if (method.startsWith("=") || asks.test(textOf(parameters.url) ?? "")) return { kind: "unknown" };
  return { kind: "write", guessed: true };
}

const sqlOf = ({ parameters }: N8nNode): string =>
  (textOf(parameters.query) ?? "")
    .slice(0, workflowLimits.scannedChars)
    .replace(/--.*|'[^']*'/g, " ")
    .toLowerCase();

function sqlEffect(sql: string): Effect {
  if (/\binsert\s+into\b/.test(sql))
    return { kind: /\bon\s+(conflict|duplicate)\b/.test(sql) ? "idempotent" : "write" };
  // `set n = n + 1` differs when done twice.
  if (/\b(\w{1,64})\s*=\s*\1\s*[-+]/.test(sql)) return { kind: "write" };
  if (/\bupdate\s+\S+\s+set\b|\bdelete\s+from\b/.test(sql)) return { kind: "idempotent" };
  return { kind: /^=?\s*(select|with|show)\b/.test(sql) ? "read" : "unknown" };
}

/** Whether the node lists what it finds, and so gives no item when it finds nothing. */
export function listsRows(node: N8nNode): boolean {
  const operation = operationOf(node);
  if (node.type === "rssFeedRead") return true;
  if (node.type === "googleSheets") return operation === "read" || operation === "lookup";
  if (!databases.has(node.type) || operation !== "executeQuery") {
    return /^(getAll|getMany|search|list|find|select|history|replies|load|rowExists|rowNotExists)$/.test(operation);
  }
  let sql = sqlOf(node);
  for (let depth = 0; depth < 20; depth++) sql = sql.replace(/\([^()]*\)/g, " ");
  const oneRow =
    /\bselect\s+(count|sum|min|max|avg|exists|coalesce|json_agg)\b/.test(sql) && !/\bgroup\s+by\b/.test(sql);
  return /^=?\s*(select|with)\b/.test(sql) && /\bfrom\b/.test(sql) && !/\b(insert|delete)\b/.test(sql) && !oneRow;
}
