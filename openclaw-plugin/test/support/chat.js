// One conversation. Every request that its turns cause is checked for what no provider accepts,
// for anything that is there twice, and for calls that the model never made.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";

const WORDS = "the river turns north past a mill where boats wait for grain until spring".split(
  " ",
);
const NOTE = /<(creel-note|summary)\b.*?<\/\1>/gs;
const REMINDER = "Old messages that may bear on";

/** About `count` tokens of plain words. */
export function words(count) {
  return Array.from({ length: count }, (_, at) => WORDS[(at * 5) % WORDS.length]).join(" ");
}

/** The notes of a request that compactions left, whether creel or OpenClaw wrapped them. */
export function notes(request) {
  return (request.text.match(NOTE) ?? []).filter((note) => !note.includes(REMINDER));
}

/** The model's summaries that a request has, by their numbers. */
export function summaries(request) {
  return notes(request).flatMap((note) => note.match(/Summary \d+\./g) ?? []);
}

/** The notes in which lossless recalled old messages for a new one, unasked. */
export function reminders(request) {
  return (request.text.match(NOTE) ?? []).filter((note) => note.includes(REMINDER));
}

/** The numbers of the questions that a request has word for word. */
export function questions(request) {
  return tags(request, "Question");
}

/** A request made in turn `turn`, after its one read, has every message of every turn so far. */
export function assertNothingIsLost(request, turn, leftOutPage) {
  const found = ["Question", "Page", "Answer"].map((name) => tags(request, name));
  const pages = upTo(turn).filter((page) => page !== leftOutPage);
  assert.deepEqual(found, [upTo(turn), pages, upTo(turn - 1)]);
}

export function upTo(last) {
  return Array.from({ length: last }, (_, at) => at + 1);
}

export class Chat {
  /** What the model was sent in this conversation. */
  requests = [];
  turns = 0;

  #gateway;
  #model;
  #pages = 0;

  constructor({ gateway, model }, name) {
    this.#gateway = gateway;
    this.#model = model;
    this.key = `agent:main:${name}`;
  }

  get last() {
    return this.requests.at(-1);
  }

  useAnthropic() {
    return this.#gateway.call("sessions.patch", { key: this.key, model: "signed/claude-opus-5-5" });
  }

  /** A step in which the model reads a new file of about this many tokens. */
  read(tokens) {
    const path = `page-${++this.#pages}.txt`;
    const text = `Page ${this.#pages}. ${words(tokens)}`;
    writeFileSync(this.#gateway.home.path("workspace", path), text);
    return { call: "read", args: { path } };
  }

  /** One turn: the model takes the steps, or runs those that are functions, and then answers. */
  async say(text = "", { steps = [], ...answer } = {}) {
    const turn = ++this.turns;
    const left = [...steps];
    this.#model.script = async () => {
      while (typeof left[0] === "function") await left.shift()();
      return left.shift() ?? { ...answer, text: `Answer ${turn}.` };
    };
    const from = this.#model.requests.length;
    assert.equal(await this.command(`Question ${turn}. ${text}`), `Answer ${turn}.`);
    const requests = this.#model.requests.slice(from);
    this.requests.push(...requests);
    for (const request of requests) {
      assertCallsAreAnswered(request);
      assertNothingIsDoubled(request);
      for (const call of request.messages.flatMap((message) => message.callTexts)) {
        assert.ok(this.#model.calls.has(call), `the model never made this call: ${call}`);
      }
    }
    return requests;
  }

  async talk(turns, tokens, answer) {
    for (let turn = 0; turn < turns; turn++) await this.say(words(tokens), answer);
  }

  /** Has the model call one of the engine's tools, and gives what it got back. */
  async recall(tool, args) {
    await this.say("", { steps: [{ call: "creel_recall", args: { tool, args } }] });
    return this.last.messages.findLast((message) => message.results.length > 0).text;
  }

  /** Waits for a turn that OpenClaw began by itself. */
  idle() {
    return this.#gateway.until(`${this.key} is idle`, async () => {
      const { sessions } = await this.#gateway.call("sessions.list", {});
      return sessions.every((session) => !session.hasActiveRun);
    });
  }

  command(text) {
    return this.#gateway.send(this.key, text);
  }
}

const isOutput = (message) => message.results.length > 0;

function tags(request, name) {
  const messages = request.messages.filter((message) => isOutput(message) === (name === "Page"));
  // A page is known by how its result begins, since recall quotes pages further down.
  const pattern = new RegExp(`${name === "Page" ? "^" : ""}${name} (\\d+)\\.`, "g");
  const found = messages.flatMap(({ text }) => [...text.replaceAll(NOTE, "").matchAll(pattern)]);
  return found.map(([, number]) => Number(number));
}

function assertNothingIsDoubled(request) {
  const numbered = ["Question", "Answer", "Page"].map((name) => tags(request, name));
  const calls = request.messages.flatMap((message) => message.calls);
  for (const all of [...numbered, calls, notes(request)]) assert.deepEqual(all, [...new Set(all)]);
}

function assertCallsAreAnswered({ messages }) {
  let open = [];
  for (const { calls, results } of messages) {
    assert.deepEqual(results, open.slice(0, Math.max(1, results.length)));
    open = [...open.slice(results.length), ...calls];
    for (const id of calls) assert.match(id, /^[\w-]{1,64}$/);
  }
  assert.deepEqual(open, []);
}
