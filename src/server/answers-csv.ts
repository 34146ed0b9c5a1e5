// The record of answers as CSV (RFC 4180), for a spreadsheet.
import { stringifyJson, textOf } from "../common/json.ts";
import { plainDigits } from "../common/number.ts";
import { amountOf } from "./amount.ts";
import type { AnswerReport } from "./api-types.ts";

/** What a spreadsheet would take for a formula, a number, a date or a truth value. */
const isConverted = (text: string): boolean =>
  /^\s*[=+\-@＝＋－＠]|^[\t\r]|^[\d\s.,:/%$e-]+$|^(true|false)$/i.test(text);

/** A leading apostrophe keeps it text. */
const cell = (text = ""): string => `"${(isConverted(text) ? `'${text}` : text).replaceAll('"', '""')}"`;

/** A spreadsheet keeps 15 digits of a number. */
const numberCell = (digits: string): string => (digits.replace(/\D/g, "").length > 15 ? cell(digits) : digits);

/** Without the byte order mark, Excel does not read it as UTF-8. */
export const csvHead =
  "\ufeffanswered_at,answered_by,answer,reason,result,requester,call,amount,currency,purpose,question,arguments,run,step,wait\r\n";

export function csvLine(answer: AnswerReport): string {
  const { at, by, value, reason, result, user, call, args, purpose, prompt, run, step, wait } = answer;
  const amount = amountOf(args);
  const cells = [
    at,
    ...[by, textOf(value), reason, result, user, call].map((text) => cell(text)),
    amount ? numberCell(plainDigits(amount.value)) : "",
    ...[amount?.currency, purpose, prompt, args && stringifyJson(args), run, step, wait].map((text) => cell(text)),
  ];
  return `${cells.join(",")}\r\n`;
}
