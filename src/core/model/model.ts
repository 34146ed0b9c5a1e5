import { stringifyJson } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import type { Secrets } from "../../common/secrets.ts";
import { modelLimits } from "../../limits/core.ts";
import type { ModelOptions, ModelSetting, Usage } from "../../plan/request.ts";
import { providerOf } from "./providers.ts";
import { afterReasoning, withoutReasoning } from "./reasoning.ts";
import type { Refusals } from "./send.ts";
import { clip, estimateTokens, fewestTokens } from "./text.ts";
import type { ModelReply, Prompt, Provider } from "./types.ts";

/** A reply that ran into the token limit is a failure that still has `text`. */
export type Completion = { ok: true; text: string } | { ok: false; problem: Problem; text?: string };

/** The roles and separators of one message. */
const framingTokens = 5;

export const promptTokens = ({ system, messages }: Prompt): number =>
  messages.reduce((sum, { content }) => sum + estimateTokens(content) + framingTokens, estimateTokens(system));

/** What the run allows the model. `secrets` are the run's own, which it must not see either. */
interface Budget {
  tokensLeft: number;
  /** It is the user's budget for the day that leaves so few. */
  isDaily?: boolean;
  signal: AbortSignal;
  /** When `signal` will abort, from now. A provider that asks for a longer pause is not waited for. */
  timeoutMs?: number;
  secrets?: Secrets;
}

/** By server and model, for the life of the process. */
const refusalsByModel = new Map<string, Refusals>();

/** The model, for one piece of work: it counts the tokens spent, and stays within those left. */
export class Model {
  readonly usage: Usage;
  #provider: Provider;
  readonly #options: Pick<ModelOptions, "replyTokens" | "price">;
  readonly #refusals: Refusals;
  readonly #secrets: Secrets[];
  readonly #budget: Budget;
  readonly #deadline: number;
  #hasHidden = false;

  private constructor(setting: ModelSetting, secrets: Secrets, budget: Budget) {
    this.#provider = providerOf(setting, secrets);
    this.#options = typeof setting === "string" ? {} : setting;
    this.#secrets = budget.secrets ? [secrets, budget.secrets] : [secrets];
    this.#budget = budget;
    this.#deadline = performance.now() + (budget.timeoutMs ?? Number.POSITIVE_INFINITY);
    const { address, label } = this.#provider;
    this.usage = { model: label, input: 0, output: 0, cached: 0 };
    this.#refusals = refusalsByModel.get(`${address} ${label}`) ?? { parameters: new Set() };
    refusalsByModel.set(`${address} ${label}`, this.#refusals);
  }

  /** Rejects with a `ProblemError` for a setting that cannot work. */
  static async open(setting: ModelSetting, secrets: Secrets, budget: Budget): Promise<Model> {
    const model = new Model(setting, secrets, budget);
    // Its context is set by each call. Any other server is asked only about a prompt that may not fit.
    if (model.#provider.kind === "ollama") await model.askContext();
    return model;
  }

  /** Makes `contextTokens` what the server says, if it says. */
  async askContext(): Promise<void> {
    this.#provider = (await this.#provider.describe?.(this.#budget.signal)) ?? this.#provider;
  }

  get label(): string {
    return this.#provider.label;
  }

  /** Read and written. */
  get tokens(): number {
    return this.usage.input + this.usage.output;
  }

  get contextTokens(): number {
    return this.#provider.contextTokens;
  }

  get isContextAssumed(): boolean {
    return this.#provider.isContextAssumed;
  }

  /** What a prompt may take up, leaving room for the reply. */
  get promptTokensMax(): number {
    return this.contextTokens - this.#replyTokensMax;
  }

  /** The server may be given any schema. Hosted ones take only closed objects with every field required. */
  get takesGrammar(): boolean {
    return this.#provider.kind !== "hosted" && !this.#refusals.parameters.has("schema");
  }

  get #replyTokensMax(): number {
    const usual = Math.min(modelLimits.replyTokens, Math.floor(this.contextTokens / 4));
    return Math.min(this.#options.replyTokens ?? usual, this.#refusals.replyTokensMax ?? Number.POSITIVE_INFINITY);
  }

  /** `complete` does this to every prompt. Whoever shortens a text does it first, since half a secret is not found. */
  redact<T>(value: T): T {
    const hidden = this.#secrets.reduce((rest, secrets) => secrets.redact(rest), value);
    this.#hasHidden ||= hidden !== value && stringifyJson(hidden) !== stringifyJson(value);
    return hidden;
  }

  /** For what the model gave to a step: had it copied the mark of a hidden secret, the step would get altered data. */
  copiedSecretIn(value: unknown): Problem | undefined {
    if (!this.#hasHidden || !stringifyJson(value).includes("[secret]")) return undefined;
    return {
      code: "MODEL_SECRET",
      cause: 'The model was not shown a secret in its text, and copied the "[secret]" that stood in its place.',
      remedy: "Pass that value on by a reference, such as ${{ steps.ID.text }} or an input, and not through the model.",
    };
  }

  /** `onText` is given the reply as it is written. Only the completion says whether that text can be used. */
  async complete(unredacted: Prompt, { onText }: { onText?: (delta: string) => void } = {}): Promise<Completion> {
    const prompt = this.redact(unredacted);
    const { signal, tokensLeft } = this.#budget;
    const size = promptTokens(prompt);
    if (size > this.promptTokensMax) await this.askContext();
    // A hosted model refuses what does not fit, and never cuts it, so a guess at its size need not stop the call.
    if (size > this.promptTokensMax && !(this.#provider.kind === "hosted" && this.isContextAssumed)) {
      const what = `has room for about ${Math.max(0, this.promptTokensMax)} tokens of prompt, and this one has about ${size}`;
      return this.#failure("MODEL_CONTEXT", what, this.#moreContext);
    }
    const replyTokens = Math.min(this.#replyTokensMax, tokensLeft - this.tokens - size);
    if (replyTokens < Math.min(modelLimits.replyTokensMin, this.#replyTokensMax)) {
      return this.#failure(
        "LIMIT_TOKENS",
        `was not called, as ${this.#budget.isDaily ? "this user has too few tokens left today" : "the request has too few tokens left"}`,
        this.#budget.isDaily ? 'Wait until midnight UTC, or raise "limits.tokensPerDay".' : 'Raise "limits.tokens".',
      );
    }
    const [{ send }, { explain }] = await Promise.all([import("./send.ts"), import("./explain.ts")]);
    try {
      const request = { ...prompt, promptTokens: size, replyTokens, signal, onText: onText && afterReasoning(onText) };
      const reply = await send(this.#provider, request, this.#refusals, this.#deadline);
      this.#count(reply, size);
      return this.#judge(reply, prompt, Math.min(replyTokens, this.#replyTokensMax));
    } catch (error) {
      if (signal.aborted)
        return this.#failure(
          "MODEL_SILENT",
          "had not replied when its time ran out",
          'Try again, or raise "limits.modelTimeout".',
        );
      const quote = (text: string): string => clip(this.redact(text), modelLimits.errorChars);
      return { ok: false, problem: explain(error, this.#provider, quote) };
    }
  }

  /** A server that does not count is charged our estimate. */
  #count({ text, inputTokens, outputTokens, cachedTokens = 0, cacheWriteTokens = 0 }: ModelReply, size: number): void {
    const [input, output] = [inputTokens || size, outputTokens || estimateTokens(text)];
    const { usage } = this;
    usage.input += input;
    usage.output += output;
    usage.cached += cachedTokens;
    const { price } = this.#options;
    if (!price) return;
    const perMillion =
      (input - cachedTokens - cacheWriteTokens) * price.input +
      cachedTokens * (price.cachedInput ?? price.input) +
      cacheWriteTokens * (price.cacheWrite ?? price.input) +
      output * price.output;
    usage.cost = (usage.cost ?? 0) + perMillion / 1e6;
  }

  #judge(reply: ModelReply, { system, messages }: Prompt, replyTokens: number): Completion {
    const { finish, finishSaid, inputTokens = 0 } = reply;
    const prompt = [system, ...messages.map(({ content }) => content)].join("\n");
    const text = withoutReasoning(reply.text, prompt);
    if (this.#wasCut(prompt, inputTokens)) {
      return this.#failure(
        "MODEL_PROMPT_CUT",
        `read only ${inputTokens} tokens of the prompt, so its reply was not used`,
        this.#moreContext,
      );
    }
    if (finish === "length") {
      const what = `was still ${text === "" ? "reasoning" : "writing"} at its limit of ${replyTokens} tokens`;
      const remedy = 'Ask for less at once, raise "model.replyTokens", or lower "model.effort".';
      return { ...this.#failure("MODEL_REPLY_CUT", what, remedy), text };
    }
    if (finish === "content-filter")
      return this.#failure("MODEL_REFUSED", "refused to answer", "Reword the request, or use another model.");
    if (text === "") return this.#failure("MODEL_NONSENSE", "gave no reply", "Try again, or use another model.");
    if (finish === "other") {
      const why = finishSaid ? `for the reason "${clip(this.redact(finishSaid), 40)}"` : "and did not say why";
      const what = `stopped ${why}, so its reply may be only a part and was not used`;
      return this.#failure("MODEL_NONSENSE", what, "Try again, or use another model.");
    }
    return { ok: true, text };
  }

  /** A local server drops what does not fit and says nothing: only its count of input tokens shows it. */
  #wasCut(prompt: string, read: number): boolean {
    if (this.#provider.kind === "hosted" || read < modelLimits.contextTokensMin) return false;
    return read === this.contextTokens || read < fewestTokens(prompt);
  }

  get #moreContext(): string {
    const ways = {
      hosted: 'correct "model.contextTokens"',
      ollama: 'raise "model.contextTokens" or OLLAMA_CONTEXT_LENGTH, up to what the model was trained for',
      compatible: 'give the server a larger context and put its size in "model.contextTokens"',
    };
    return `Give it less text at once, or ${ways[this.#provider.kind]}.`;
  }

  #failure(code: string, what: string, remedy: string): Completion & { ok: false } {
    return { ok: false, problem: { code, cause: `The model ${this.label} ${what}.`, remedy } };
  }
}
