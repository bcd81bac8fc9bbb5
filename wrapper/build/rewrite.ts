/**
 * Rewrites the code that StarlingMonkey runs slowly or not at all.
 *
 * Invariant: the code does what it did, and every line keeps its number.
 */

import { type ForOfStatement, type Literal, type NewExpression, type Node, parse } from "acorn";
import { ancestor } from "acorn-walk";
import rewritePattern from "regexpu-core";

interface Edit {
  start: number;
  end: number;
  text: string;
}

/** The code that comes of it needs `$$loop`, from bridge/iteration.ts. */
export function rewritten(module: string): string {
  const edits: Edit[] = [];
  ancestor(parse(module, { ecmaVersion: "latest", sourceType: "module" }), {
    ForOfStatement(loop, _state, ancestors) {
      edits.push(...indexed(loop, ancestors.at(-2), module));
    },
    Literal: (literal) => edits.push(...inLiteral(literal)),
    NewExpression: (call) => edits.push(...inConstructor(call)),
  });
  let [result, copied] = ["", 0];
  for (const { start, end, text } of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    const lineBreaks = module.slice(start, end).replace(/[^\n]/g, "");
    result += module.slice(copied, start) + text + lineBreaks;
    copied = end;
  }
  return result + module.slice(copied);
}

/**
 * Has `for…of` go through arrays and strings by index. A step of an iterator costs five times as
 * much, and many plugins count tokens a character at a time. Rare kinds of loop stay as they are.
 */
function indexed(loop: ForOfStatement, parent: Node | undefined, module: string): Edit[] {
  const { left, right, body } = loop;
  const variable = module.slice(left.start, left.end);
  // The variable moves, so it must hold no line break and nothing else that is rewritten.
  const isPlain = left.type === "VariableDeclaration" && !/[\n=]/.test(variable);
  if (!isPlain || loop.await || parent?.type === "LabeledStatement") return [];
  const pair = "($$pair = $$loop.nextPair($$all, $$at + 2), $$all.slice($$at, $$at += 2))";
  const head =
    "), $$steps = $$loop.steps($$all); try { " +
    "for (let $$at = 0, $$pair = $$loop.nextPair($$all, 0); " +
    "$$steps ? $$steps.next() : $$at < $$all.length; ) { " +
    `${variable} = $$steps ? $$steps.value : $$at === $$pair ? ${pair} : $$all[$$at++]; `;
  const tail =
    "} } catch ($$error) { $$steps?.abandon(); throw $$error; } finally { $$steps?.close(); } }";
  return [
    { start: loop.start, end: right.start, text: "{ const $$all = (" },
    { start: right.end, end: body.start, text: head },
    { start: body.end, end: body.end, text: tail },
  ];
}

function inLiteral(literal: Literal): Edit[] {
  const { pattern = "", flags = "" } = literal.regex ?? {};
  return withoutProperties(literal, pattern, flags);
}

function inConstructor(call: NewExpression): Edit[] {
  if (call.callee.type !== "Identifier" || call.callee.name !== "RegExp") return [];
  const [pattern, flags] = call.arguments.map((it) => it.type === "Literal" && it.value);
  if (typeof pattern !== "string" || typeof flags !== "string") return [];
  return withoutProperties(call, pattern, flags);
}

/** There is no table of Unicode's properties, so a pattern gets their ranges written out. */
function withoutProperties({ start, end }: Node, pattern: string, flags: string): Edit[] {
  if (!/[uv]/.test(flags) || !/\\p\{/i.test(pattern)) return [];
  try {
    const ranges = rewritePattern(pattern, flags, { unicodePropertyEscapes: "transform" });
    return [{ start, end, text: ` new RegExp(${JSON.stringify(ranges)}, "${flags}")` }];
  } catch {
    // A pattern that is left is reported among the plugin's needs.
    return [];
  }
}
