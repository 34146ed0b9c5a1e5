// A rule's condition in plain words, for whoever is asked to approve and may never have seen CEL.
import type { ASTNode } from "@marcbachmann/cel-js";

const relations: Record<string, [is: string, isNot: string]> = {
  "==": ["is", "is not"],
  "!=": ["is not", "is"],
  ">": ["is over", "is at most"],
  ">=": ["is at least", "is under"],
  "<": ["is under", "is at least"],
  "<=": ["is at most", "is over"],
  in: ["is one of", "is not one of"],
  startsWith: ["starts with", "does not start with"],
  endsWith: ["ends with", "does not end with"],
  contains: ["contains", "does not contain"],
};

const operations: Record<string, string> = { "+": "plus", "-": "minus", "*": "times", "/": "divided by" };
const variables: Record<string, string> = { user: "the requester", call: "the call" };
const conversions = new Set(["double", "int", "string", "dyn"]);

type Words = string | undefined;

const joined = (parts: Words[], glue: string): Words => (parts.includes(undefined) ? undefined : parts.join(glue));

function term(node: ASTNode | undefined): Words {
  if (!node) return undefined;
  if (node.op === "value") return typeof node.args === "string" ? `"${node.args}"` : String(node.args);
  if (node.op === "id") return variables[node.args];
  if (node.op === "list") return joined(node.args.map(term), ", ");
  if (node.op === ".") {
    const [base, field] = node.args;
    return base.op === "id" && base.args === "args" ? field : joined([term(base), field], ".");
  }
  if (node.op === "call" && conversions.has(node.args[0])) return term(node.args[1][0]);
  if (node.op === "call" && node.args[0] === "size") return joined(["the size of", term(node.args[1][0])], " ");
  if (node.op === "rcall" && node.args[0] === "size") return joined(["the size of", term(node.args[1])], " ");
  const operation = operations[node.op];
  const operands = operation ? (node.args as ASTNode[]) : [];
  // Words have no brackets, so only one operation can be told without doubt.
  if (!operation || operands.some(({ op }) => operations[op])) return undefined;
  return joined(operands.map(term), ` ${operation} `);
}

function clause(node: ASTNode, isNegated: boolean, within?: string): Words {
  if (node.op === "!_") return clause(node.args, !isNegated, within);
  if (node.op === "&&" || node.op === "||") {
    const word = (node.op === "&&") === isNegated ? "or" : "and";
    const words = joined(
      node.args.map((side) => clause(side, isNegated, word)),
      ` ${word} `,
    );
    return words && within && within !== word ? `(${words})` : words;
  }
  if (node.op === "call" && node.args[0] === "has")
    return joined([term(node.args[1][0]), isNegated ? "is not given" : "is given"], " ");
  const [name, left, right] =
    node.op === "rcall"
      ? [node.args[0], node.args[1], node.args[2][0]]
      : [node.op, ...(Object.hasOwn(relations, node.op) ? (node.args as ASTNode[]) : [])];
  if (Object.hasOwn(relations, name))
    return joined([term(left), relations[name]?.[Number(isNegated)], term(right)], " ");
  return joined([term(node), isNegated ? "is false" : "is true"], " ");
}

/** `args.amount > 1000` is "amount is over 1000". Nothing for a condition that words would not make plainer. */
export const conditionInWords = (ast: ASTNode): string | undefined => clause(ast, false);
