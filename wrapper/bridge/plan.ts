/** Turns the messages that a plugin answers with into a plan, and reports what a plan cannot say. */

import type { Step } from "creel:engine/types@0.1.1";
import { match, type Read } from "./match.ts";
import type { Given, Message } from "./messages.ts";
import { type Reading, readingOf, sameCalls, sameText, textOf } from "./reading.ts";

export interface Rules {
  /** The first message of the running turn, which OpenClaw sends whatever an engine says. */
  running: number | undefined;
  mayReplaceText: boolean;
}

/** What became of one given message. */
interface Fate {
  isSent: boolean;
  text?: string;
  /** The plugin's own text that goes before it. */
  notes: string[];
}

const UNSAID = {
  order: "put messages in another order; they are sent in the log's",
  invented: "made up a tool call or a result; it is left out",
  calls: "changed a tool call; it is sent as it was made",
  blocks: "added or removed an image or reasoning; the message keeps its own",
  grant: "reworded the user or the assistant without the replace-text grant; the original is sent",
  several: "left out or reworded part of a message that holds results; that part is sent",
};

const note = (text: string): Step => ({ tag: "note", val: { text } });

const read = (message: Message): Read => ({ message, reading: readingOf(message) });

/** Made before the plugin runs, because plugins change the messages that they are given. */
export class Planner {
  /** What the plugin did that the plan does not say, each to follow "the plugin". */
  readonly unsaid = new Set<string>();
  readonly #given: (Given & Read)[];
  readonly #rules: Rules;

  constructor(given: Given[], rules: Rules) {
    this.#given = given.map((it) => Object.assign(it, { reading: readingOf(it.message) }));
    this.#rules = rules;
  }

  /** An answer, followed by what it left out of the running turn. */
  withRunningTurn(messages: Message[]): Message[] {
    const { running = Infinity } = this.#rules;
    const found = new Set(match(this.#given, messages.map(read)));
    const missing = this.#given.filter(({ seq = -1 }, at) => seq >= running && !found.has(at));
    return [...messages, ...missing.map((it) => it.message)];
  }

  steps(messages: Message[]): Step[] {
    const { running = Infinity } = this.#rules;
    const fates = this.#given.map(({ seq = -1 }): Fate => ({ isSent: seq >= running, notes: [] }));
    const answer = messages.map(read);
    let notes: string[] = [];
    let last = -1;
    match(this.#given, answer).forEach((index, at) => {
      const { reading } = answer[at] as Read;
      if (index === undefined) return this.#addOwn(reading, notes);
      if (index < last) this.unsaid.add(UNSAID.order);
      last = index;
      fates[index] = this.#compare(this.#given[index] as Given & Read, reading, notes);
      notes = [];
    });
    // What the plugin wrote last still comes before any of the running turn that it left out.
    const restored = fates.find((fate, index) => index > last && fate.isSent);
    restored?.notes.push(...notes.splice(0));
    return [...this.#write(fates), ...notes.map(note)];
  }

  /** A tool's output never becomes a note, which would give it the user's voice. */
  #addOwn(reading: Reading, notes: string[]): void {
    const isResult = reading.role === "toolResult";
    if (isResult || reading.calls.length > 0) this.unsaid.add(UNSAID.invented);
    if (!isResult && textOf(reading).trim()) notes.push(textOf(reading));
  }

  #compare({ reading: before, seq }: Given & Read, after: Reading, notes: string[]): Fate {
    const fate = { isSent: true, notes };
    const isResult = before.role === "toolResult";
    if (!sameCalls(before, after)) this.unsaid.add(UNSAID.calls);
    const lostImages = isResult && before.images > 0 && after.images === 0;
    if (before.thoughts !== after.thoughts || (before.images !== after.images && !lostImages)) {
      this.unsaid.add(UNSAID.blocks);
    }
    if (sameText(before, after) && !lostImages) return fate;

    const [old, text] = [textOf(before), textOf(after)];
    if (isResult || seq === undefined) return { ...fate, text };
    // Text put before a message, such as recalled memories, leaves the message as it was said.
    if (old && text.endsWith(old)) notes.push(text.slice(0, -old.length).trimEnd());
    else if (this.#rules.mayReplaceText) return { ...fate, text };
    else this.unsaid.add(UNSAID.grant);
    return fate;
  }

  #write(fates: Fate[]): Step[] {
    const steps: Step[] = [];
    for (let start = 0, end = 1; start < fates.length; start = end++) {
      const { seq, step, from } = this.#given[start] as Given;
      // One message of the log may have been given as several.
      while (this.#given[end]?.seq === (seq ?? NaN)) end++;
      const own = fates.slice(start, end);
      for (const fate of own) for (const text of fate.notes) steps.push(note(text));
      if (!own.some((fate) => fate.isSent)) continue;

      const text = own.length === 1 ? own[0]?.text : undefined;
      const results = own.length > 1 ? this.#replacedResults(own, start) : [];
      const previous = steps.at(-1);
      if (results.length > 0) {
        steps.push(...results);
      } else if (step.tag === "note") {
        steps.push({ tag: "note", val: { ...step.val, text: text ?? step.val.text } });
      } else if (text !== undefined && seq !== undefined) {
        steps.push({ tag: "replace", val: { seq, text } });
      } else if (step.tag === "keep" && previous?.tag === "keep" && previous.val.end === from) {
        previous.val.end = step.val.end;
      } else {
        steps.push(step);
      }
    }
    return steps;
  }

  /** The steps for a message that was given as several, of which the first is at `start`. */
  #replacedResults(fates: Fate[], start: number): Step[] {
    return fates.flatMap(({ isSent, text }, at) => {
      const { replaceResult } = this.#given[start + at] as Given;
      if (replaceResult && text !== undefined) return [replaceResult(text)];
      if (!isSent || text !== undefined) this.unsaid.add(UNSAID.several);
      return [];
    });
  }
}
