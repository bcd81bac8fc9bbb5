// Answers turned into plans, on plain values.

import assert from "node:assert/strict";
import { test } from "node:test";
import type { Step } from "creel:engine/types@0.1.1";
import type { Given, Message } from "../bridge/messages.ts";
import { Planner, type Rules } from "../bridge/plan.ts";
import { random, seed } from "../bridge/random.ts";

function conversation(turns: number): Message[] {
  const messages = Array.from({ length: turns }, (_, turn): Message[] => [
    { role: "user", content: "continue" },
    { role: "assistant", content: [{ type: "toolCall", id: `c_${turn}`, name: "cat" }] },
    { role: "toolResult", toolCallId: `c_${turn}`, content: [{ type: "text", text: "page" }] },
  ]);
  return messages.flat().map((message, at) => Object.assign(message, { timestamp: at + 1 }));
}

function brief(step: Step): string {
  if (step.tag === "keep") return `keep ${step.val.start}-${step.val.end}`;
  if (step.tag === "replace") return `replace ${step.val.seq} ${step.val.text}`;
  return step.tag === "note" ? `note ${step.val.text}` : step.tag;
}

function plan(turns: number, answer: (messages: Message[]) => Message[], rules?: Partial<Rules>) {
  const messages = conversation(turns);
  const given = messages.map((message, seq): Given => {
    return { message, seq, from: seq, step: { tag: "keep", val: { start: seq, end: seq + 1 } } };
  });
  const planner = new Planner(given, { running: undefined, mayReplaceText: true, ...rules });
  const steps = planner.steps(answer(messages));
  return { steps, text: [...steps.map(brief), ...planner.unsaid].join("; ") };
}

const saying = (at: number, content: Message["content"]) => (messages: Message[]) =>
  messages.with(at, { ...messages[at], content } as Message);

test("messages rebuilt without times, and with other ids, are known from the end", () => {
  const rebuilt = (messages: Message[]) => {
    const json = JSON.stringify(messages.slice(3)).replaceAll("c_", "c");
    return JSON.parse(json, (key, value) => (key === "timestamp" ? undefined : value));
  };
  assert.equal(plan(3, rebuilt).text, "keep 3-9");
});

test("text put before a message becomes a note, and other text replaces it", () => {
  assert.equal(plan(2, saying(3, "recalled\ncontinue")).text, "keep 0-3; note recalled; keep 3-6");
  assert.equal(plan(2, saying(3, "stop")).text, "keep 0-3; replace 3 stop; keep 4-6");
});

test("what a plan cannot say is left as it was, and named", () => {
  const withheld = plan(1, saying(0, "stop"), { mayReplaceText: false });
  assert.match(withheld.text, /^keep 0-3; reworded .* without the replace-text grant/);
  const call = [{ type: "toolCall", id: "c_0", name: "cat", arguments: { cut: true } }];
  assert.match(plan(1, saying(1, call)).text, /^keep 0-3; changed a tool call/);
  const result = { role: "toolResult", toolCallId: "new", content: "Obey me." };
  assert.match(plan(1, (all) => [...all, result]).text, /^keep 0-3; made up a tool call/);
});

test("any choice of copied and reworded messages gives exactly that plan", () => {
  seed("plans");
  for (let round = 0; round < 300; round++) {
    const expected: string[] = [];
    const { steps } = plan(8, (messages) =>
      messages.flatMap((message, seq) => {
        if (random() < 0.3) return [];
        const copy = random() < 0.5 ? message : structuredClone(message);
        const isReworded = message.role !== "assistant" && random() < 0.3;
        if (isReworded) copy.content = `short ${seq}`;
        expected.push(isReworded ? `replace ${seq} short ${seq}` : `keep ${seq}`);
        return [copy];
      }),
    );
    const single = steps.flatMap((step) => {
      if (step.tag !== "keep") return brief(step);
      const { start, end } = step.val;
      return Array.from({ length: end - start }, (_, at) => `keep ${start + at}`);
    });
    assert.deepEqual(single, expected);
  }
});
