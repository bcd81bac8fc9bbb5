/** Finds, in a bundle's text, what the plugin needs and creel does not give. */

import { isBuiltin } from "node:module";
import { canonical, PARTIAL, WHOLE } from "../bridge/offered.ts";
import { type Bundle, exportsOf } from "./bundle.ts";

export interface Need {
  what: string;
  /** What comes of it. */
  effect: string;
  /** The first file and line that needs it. */
  place: string;
}

const REQUIRE = /(?:var (\w+) = (?:__toESM\()?)?\brequire\d*\("([^"]+)"\)/g;
const MEMBER = /(?<![\w.])(\w+)(?:\.default)?\.(?!default\b)([a-zA-Z]\w*)/g;
const HOOK = /\bapi\.on(?:\?\.)?\(\s*"(\w+)"/g;
const REGISTRATION = /\bapi\.(register(?!ContextEngine\b|Tool\b)[A-Z]\w+)(?:\?\.)?\(/g;
const GLOBAL = /\bnew (WebSocket|Worker|EventSource|Text\w+Stream)\(|\b(WebAssembly|Intl)\./g;
const PROPERTY = /\\\\[pP]\{\w[\w=]*\}/g;

const REFUSALS: [RegExp, string][] = [
  [/^(child_process|cluster|worker_threads)$/, "an engine cannot start processes or threads"],
  [/^(net|tls|dgram|dns|http|https|http2)\b/, "an engine reaches the network by fetch alone"],
  [/\.(node|wasm)$/, "an engine cannot load compiled code"],
];

export async function findNeeds({ code, places }: Bundle): Promise<Need[]> {
  const needs = new Map<string, Need>();
  const lines = code.split("\n");
  const each = (pattern: RegExp, visit: (match: string[], place: string) => void) => {
    let [line, end] = [0, lines[0]?.length ?? 0];
    for (const match of code.matchAll(pattern)) {
      while (end < match.index) end += 1 + (lines[++line]?.length ?? 0);
      visit(match, places[line] ?? "");
    }
  };
  const add = (what: string, why: string, place: string, result = "using it throws") => {
    if (!needs.has(what)) needs.set(what, { what, effect: `${why}; ${result}`, place });
  };

  const parts = Object.entries(PARTIAL).map(async ([name, file]) => [name, await exportsOf(file)]);
  const members = new Map((await Promise.all(parts)) as [string, string[]][]);
  const variables = new Map<string, string>();
  each(REQUIRE, ([, variable, name = ""], place) => {
    const module = canonical(name);
    if (members.has(module)) variables.set(variable ?? "", module);
    else if (!WHOLE.some((it) => it === module)) add(name, whyNot(name), place);
  });
  each(MEMBER, ([, variable = "", member = ""], place) => {
    const module = variables.get(variable);
    if (!module || members.get(module)?.includes(member)) return;
    add(`${module}.${member}`, "the bridge does not have it", place);
  });
  each(GLOBAL, ([, made, used], place) => {
    const name = made ?? used ?? "";
    const isOwn = new RegExp(`\\b(var|let|const|class|function) ${name}\\b`).test(code);
    if (!isOwn) add(name, "StarlingMonkey does not have it", place);
  });
  each(PROPERTY, (_match, place) =>
    add("a Unicode property in a computed pattern", "StarlingMonkey does not have it", place),
  );
  const why = "creel runs only a plugin's engine and tools";
  each(HOOK, ([, hook], place) => add(`the ${hook} hook`, why, place, "it is never called"));
  each(REGISTRATION, ([, name], place) => add(`api.${name}`, why, place, "it is ignored"));
  return [...needs.values()];
}

function whyNot(name: string): string {
  const refusal = REFUSALS.find(([pattern]) => pattern.test(canonical(name)));
  if (refusal) return refusal[1];
  if (isBuiltin(name)) return "the bridge does not have it";
  return "it is not among the plugin's dependencies from an npm registry";
}
