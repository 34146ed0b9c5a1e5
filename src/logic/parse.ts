import { ProblemError } from "../common/problem.ts";
import { logicLimits } from "../limits/logic.ts";
import { type Atom, type BinaryKind, type Formula, type Logic, not, type UnaryKind } from "./formula.ts";
import { syntaxError, type Token, tokenize } from "./tokens.ts";

/** Reads a formula, or throws a ProblemError with line and column. Without `logic`, its first temporal operator decides. */
export function parseFormula(text: string, logic?: Logic): Formula {
  if (text.length > logicLimits.formulaChars) throw tooLarge(`is longer than ${logicLimits.formulaChars} characters`);
  return new Parser(tokenize(text), logic).whole();
}

function tooLarge(how: string, token?: Token): Error {
  const place = token && { line: token.line, column: token.column };
  const remedy = "Split it into several formulas.";
  return new ProblemError({ code: "FORMULA_TOO_LARGE", cause: `The formula ${how}.`, remedy, ...place });
}

const otherLogic = {
  ctl: "In CTL every temporal operator starts with A or E: AX EX AF EF AG EG A[p U q] E[p U q]. Or give it as LTL.",
  ltl: "LTL has no A or E: its operators are X F G U R W. Or give it as CTL.",
};

/** From loosest to tightest: <->, ->, ||, &&, U R W, prefix operators, comparisons. */
class Parser {
  private readonly tokens: Token[];
  private logic: Logic | undefined;
  private position = 0;
  private depth = 0;

  constructor(tokens: Token[], logic: Logic | undefined) {
    this.tokens = tokens;
    this.logic = logic;
  }

  whole(): Formula {
    const formula = this.iff();
    if (this.peek().type === "end") return formula;
    if (/^[URW]$/.test(this.peek().text)) this.belongsTo("ltl", this.peek());
    throw this.expected("an operator or the end", "Join formulas with && || -> or <->, and match every bracket.");
  }

  private iff(): Formula {
    const left = this.implies();
    return this.accept("<->") ? { kind: "iff", left, right: this.nested(() => this.iff()) } : left;
  }

  private implies(): Formula {
    const left = this.list("or", "||", () => this.list("and", "&&", () => this.until()));
    return this.accept("->") ? { kind: "implies", left, right: this.nested(() => this.implies()) } : left;
  }

  private list(kind: "and" | "or", sign: string, part: () => Formula): Formula {
    const first = part();
    const parts = [first];
    while (this.accept(sign)) parts.push(part());
    return parts.length === 1 ? first : { kind, parts };
  }

  private until(): Formula {
    const left = this.prefixed();
    const token = this.peek();
    if (this.logic === "ctl" || token.type !== "word" || !/^[URW]$/.test(token.text)) return left;
    this.belongsTo("ltl", this.take());
    return { kind: token.text as BinaryKind, left, right: this.nested(() => this.until()) };
  }

  private prefixed(): Formula {
    if (this.accept("!")) return { kind: "not", of: this.nested(() => this.prefixed()) };
    if (this.accept("(")) return this.closed(")");
    const token = this.peek();
    if (token.type !== "word" || !/^[\p{L}_]/u.test(token.text)) throw this.noFormula();
    if (["=", "!=", "in"].some((sign) => this.sees(sign, 1))) return this.comparison();
    if (/^[URW]$/.test(token.text)) throw this.noFormula();
    this.take();
    if (/^(?:[AE][XFG])+$/.test(token.text)) return this.operators("ctl", token, token.text.match(/../g) ?? []);
    if (/^[XFG]+$/.test(token.text)) return this.operators("ltl", token, [...token.text]);
    if (/^[AE]$/.test(token.text) && (this.sees("[") || this.sees("("))) return this.quantifiedUntil(token);
    if (/^(?:true|false|TRUE|FALSE)$/.test(token.text)) return { kind: "constant", value: /^t/i.test(token.text) };
    return atom(token, this.accept("(") ? this.values(")") : []);
  }

  /** One word may hold several, as in `GF p` or `AGEF p`. */
  private operators(logic: Logic, token: Token, kinds: string[], index = 0): Formula {
    if (index === kinds.length) return this.prefixed();
    this.belongsTo(logic, token);
    return { kind: kinds[index] as UnaryKind, of: this.nested(() => this.operators(logic, token, kinds, index + 1)) };
  }

  private quantifiedUntil(quantifier: Token): Formula {
    this.belongsTo("ctl", quantifier);
    const closing = this.take().text === "[" ? "]" : ")";
    const left = this.nested(() => this.iff());
    if (!this.accept("U")) throw this.expected('"U"', `Write ${quantifier.text}[p U q].`);
    return { kind: quantifier.text === "A" ? "AU" : "EU", left, right: this.closed(closing) };
  }

  private closed(closing: string): Formula {
    const formula = this.nested(() => this.iff());
    if (this.accept(closing)) return formula;
    if (/^[URW]$/.test(this.peek().text)) this.belongsTo("ltl", this.peek());
    throw this.expected(`"${closing}"`, "Close the bracket, or put an operator here.");
  }

  private comparison(): Formula {
    const name = this.take();
    const sign = this.take().text;
    const equals = (value: string): Formula => ({ ...atom(name, [value]), compared: true });
    if (sign === "=") return equals(this.value());
    if (sign === "!=") return not(equals(this.value()));
    if (!this.accept("{")) throw this.expected('"{"', `Write ${name.text} in {A, B}.`);
    const parts = this.values("}").map(equals);
    return parts.length > 1 ? { kind: "or", parts } : (parts[0] ?? { kind: "constant", value: false });
  }

  private values(closing: string): string[] {
    const values: string[] = [];
    while (!this.accept(closing)) {
      if (values.length > 0 && !this.accept(",")) {
        throw this.expected(`"," or "${closing}"`, "Put a value in quotes unless it is one word.");
      }
      values.push(this.value());
    }
    return values;
  }

  private value(): string {
    const { type } = this.peek();
    if (type === "word" || type === "string") return this.take().text;
    throw this.expected("a value", "Write a word, a number or a string in quotes.");
  }

  private nested(parse: () => Formula): Formula {
    if (++this.depth > logicLimits.formulaDepth) {
      throw tooLarge(`is nested more than ${logicLimits.formulaDepth} deep`, this.peek());
    }
    const formula = parse();
    this.depth--;
    return formula;
  }

  private belongsTo(logic: Logic, token: Token): void {
    this.logic ??= logic;
    if (this.logic === logic) return;
    const cause = `"${token.text}" is an operator of ${logic.toUpperCase()}, and this formula is ${this.logic.toUpperCase()}.`;
    throw syntaxError(token, cause, otherLogic[this.logic]);
  }

  private noFormula(): Error {
    return this.expected("a formula", "Write an atom, true, false, a prefix operator or an opening bracket.");
  }

  private expected(what: string, remedy: string): Error {
    const token = this.peek();
    const found = token.type === "end" ? "the formula ends" : `found ${JSON.stringify(token.text.slice(0, 40))}`;
    return syntaxError(token, `Expected ${what}, but ${found}.`, remedy);
  }

  private peek(ahead = 0): Token {
    return this.tokens[Math.min(this.position + ahead, this.tokens.length - 1)] as Token;
  }

  private take(): Token {
    return this.tokens[this.position++] as Token;
  }

  private sees(text: string, ahead = 0): boolean {
    const token = this.peek(ahead);
    return token.type !== "string" && token.text === text;
  }

  private accept(text: string): boolean {
    if (!this.sees(text)) return false;
    this.position++;
    return true;
  }
}

const atom = ({ text, line, column }: Token, args: string[]): Atom => ({
  kind: "atom",
  name: text,
  args,
  place: { line, column },
});
