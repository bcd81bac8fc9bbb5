// Rewritten code against the original, in Node.

import assert from "node:assert/strict";
import { test } from "node:test";
import { compileFunction } from "node:vm";
// oxlint-disable-next-line import/no-unassigned-import
import "../bridge/iteration.ts";
import { random, seed } from "../bridge/random.ts";
import { rewritten } from "../build/rewrite.ts";

const SOURCES = [
  `"a🌊b\\ud800c🌊🌊"`,
  `"plain"`,
  `""`,
  `[1, , 3]`,
  `(growing = [1, 2, 3])`,
  `Object.assign([1, 2], { *[Symbol.iterator]() { yield "own"; } })`,
  `new Set([1, 2, 3])`,
  `(0,\n new Map([[1, 2]]))`,
  `(function* () { try { yield 1; yield 2; } finally { seen.push("closed"); } })()`,
  `(function* () { try { yield 1; } finally { throw new RangeError(); } })()`,
  `(function* () { yield 1; throw new EvalError(); })()`,
  `(() => { for (const inner of "xy") seen.push(inner); return [1]; })()`,
  `undefined`,
];
const VARIABLES = ["const item", "let item", "var other", "const [item]", "const { length: item }"];
const ENDS = ["", "break;", "continue;", "return;", "throw new URIError();", "growing.pop();"];

const pick = (among: string[]) => among[Math.floor(random() * among.length)] ?? "";

function loop(depth: number): string {
  const inner = depth > 0 ? loop(depth - 1) : "seen.push(other);";
  const block = `{\nlater.push(() => item); ${inner}\nif (seen.length % 2) { ${pick(ENDS)} }\n}`;
  const head = `for (${pick(VARIABLES)} of ${pick(SOURCES)})`;
  return pick([
    `${head} ${block}`,
    `${head}\n${inner}`,
    `if (seen) ${head} seen.push(item); else seen.push("else");`,
    `at${depth}: ${head} { ${inner} continue at${depth}; }`,
  ]);
}

function run(code: string): unknown[] {
  const [seen, later]: [unknown[], (() => unknown)[]] = [[], []];
  try {
    compileFunction(`${code}\nmain();`, ["seen", "later"])(seen, later);
  } catch (error) {
    seen.push((error as Error).name);
  }
  return [seen, later.map((it) => it())];
}

test("a rewritten loop does what the original does, on the same lines", () => {
  seed("loops");
  let changed = 0;
  for (let round = 0; round < 1000; round++) {
    const code = `function main() { var item, other, growing = [];\n${loop(round % 3)}\n}`;
    const indexed = rewritten(code);
    assert.deepEqual(run(indexed), run(code), code);
    assert.equal(indexed.split("\n").length, code.split("\n").length);
    if (indexed !== code) changed++;
  }
  assert.ok(changed > 500);
});

test("a pattern matches the same without Unicode's properties", () => {
  const text = JSON.stringify("Übersicht 🌊 42 港 e\u0301");
  for (const pattern of [
    "/\\p{L}+/gu",
    "/[^\\p{M}\\P{S}]/gu",
    `new RegExp("\\\\p{sc=Han}", "u")`,
  ]) {
    const code = `function main() { seen.push(${pattern}.exec(${text})[0], ${text}.split(${pattern})); }`;
    assert.doesNotMatch(rewritten(code), /p\{/i);
    assert.deepEqual(run(rewritten(code)), run(code));
  }
});
