import { stringifyJson } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import type { Secrets } from "../../common/secrets.ts";
import { modelLimits } from "../../limits/core.ts";
import type { ModelSetting } from "../../plan/request.ts";
import { type Provider, providerOf } from "./providers.ts";
import type { Prompt, Sent } from "./send.ts";
import { clip, estimateTokens, fewestTokens, withoutThinking } from "./text.ts";

/** A reply that ran into the token limit is a failure that still has `text`. */
export type Completion = { ok: true; text: string } | { ok: false; problem: Problem; text?: string };

/** The roles and separators of one message. */
const framingTokens = 5;

export const promptTokens = ({ system, messages }: Prompt): number =>
  messages.reduce((sum, { content }) => sum + estimateTokens(content) + framingTokens, estimateTokens(system));

/** What the run allows the model. `secrets` are the run's own, which it must not see either. */
interface Budget {
  tokensLeft: number;
  signal: AbortSignal;
  secrets?: Secrets;
}

/** The model, for one piece of work: it counts the tokens spent, and stays within those left. */
export class Model {
  tokens = 0;
  readonly #provider: Provider;
  readonly #secrets: Secrets[];
  readonly #budget: Budget;
  #hasHidden = false;

  /** Throws a `ProblemError` for a setting that cannot work. */
  constructor(setting: ModelSetting, secrets: Secrets, budget: Budget) {
    this.#provider = providerOf(setting, secrets);
    this.#secrets = budget.secrets ? [secrets, budget.secrets] : [secrets];
    this.#budget = budget;
  }

  get label(): string {
    return this.#provider.label;
  }

  get contextTokens(): number {
    return this.#provider.contextTokens;
  }

  /** What a prompt may take up, leaving room for the reply. */
  get promptTokensMax(): number {
    return this.contextTokens - this.#replyTokensMax;
  }

  /** The server turns any schema into a grammar. Others take only closed objects with every field required. */
  get takesGrammar(): boolean {
    return this.#provider.kind === "ollama";
  }

  get #replyTokensMax(): number {
    return Math.min(modelLimits.replyTokens, Math.floor(this.contextTokens / 4));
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

  async complete(unredacted: Prompt): Promise<Completion> {
    const prompt = this.redact(unredacted);
    const { signal, tokensLeft } = this.#budget;
    const size = promptTokens(prompt);
    if (size > this.promptTokensMax) {
      const what = `has room for about ${this.promptTokensMax} tokens of prompt, and this one has about ${size}`;
      return this.#failure("MODEL_CONTEXT", what, this.#moreContext);
    }
    const replyTokens = Math.min(this.#replyTokensMax, tokensLeft - this.tokens - size);
    if (replyTokens < modelLimits.replyTokensMin) {
      return this.#failure(
        "LIMIT_TOKENS",
        "was not called, as the request has too few tokens left",
        'Raise "limits.tokens".',
      );
    }
    const { send, explain } = await import("./send.ts");
    try {
      const sent = await send(this.#provider, prompt, replyTokens, signal);
      this.tokens += (sent.inputTokens || size) + (sent.outputTokens || estimateTokens(sent.text));
      return this.#judge(sent, prompt, replyTokens);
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

  #judge({ text: raw, finish, inputTokens = 0 }: Sent, prompt: Prompt, replyTokens: number): Completion {
    const text = withoutThinking(raw);
    if (this.#wasCut(prompt, inputTokens)) {
      return this.#failure(
        "MODEL_PROMPT_CUT",
        `read only ${inputTokens} tokens of the prompt, so its reply was not used`,
        this.#moreContext,
      );
    }
    if (finish === "length") {
      const what = `was still writing at its limit of ${replyTokens} tokens`;
      return { ...this.#failure("MODEL_REPLY_CUT", what, "Ask for less at once, or use another model."), text };
    }
    if (finish === "content-filter")
      return this.#failure("MODEL_REFUSED", "refused to answer", "Reword the request, or use another model.");
    if (finish === "error" || text === "")
      return this.#failure("MODEL_NONSENSE", "gave no reply", "Try again, or use another model.");
    return { ok: true, text };
  }

  /** A local server drops what does not fit and says nothing: only its count of input tokens shows it. */
  #wasCut({ system, messages }: Prompt, read: number): boolean {
    if (this.#provider.kind === "hosted" || read < modelLimits.contextTokensMin) return false;
    const text = [system, ...messages.map(({ content }) => content)].join("\n");
    return read === this.contextTokens || read < fewestTokens(text);
  }

  get #moreContext(): string {
    if (this.#provider.kind === "hosted") return "Give it less text at once.";
    const where =
      this.#provider.kind === "ollama"
        ? "set OLLAMA_CONTEXT_LENGTH to the same larger size for Ollama and for hostproof"
        : 'give the server a larger context and put its size in "model.contextTokens"';
    return `Give it less text at once, or ${where}.`;
  }

  #failure(code: string, what: string, remedy: string): Completion & { ok: false } {
    return { ok: false, problem: { code, cause: `The model ${this.label} ${what}.`, remedy } };
  }
}
