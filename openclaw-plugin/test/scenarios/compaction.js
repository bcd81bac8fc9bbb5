// Every way in which a compaction comes about. Each must work whoever does the compacting.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Chat, notes, questions, upTo, words } from "../support/chat.js";
import { overflow, WINDOW } from "../support/model.js";

const write = (path) => ({ call: "write", args: { path, content: `${path} ${words(2800)}` } });

export function compaction(world, engine) {
  const { model } = world;

  test(`${engine}: /compact passes its instructions on, and the summary is sent`, async () => {
    const chat = new Chat(world, `manual-${engine}`);
    await chat.say("", { steps: [chat.read(300), chat.read(300)] });
    await chat.talk(5, 1500);
    const { tokens } = chat.last;
    const asked = model.summaries.length;
    await chat.command("/compact dwell on the boats");
    const prompts = model.summaries.slice(asked).map(({ system, text }) => system + text);
    assert.match(prompts.join(), /dwell on the boats/);
    await chat.say("", { steps: [chat.read(10)] });
    assert.match(notes(chat.last).join(), /Summary \d+\./);
    assert.ok(!questions(chat.last).includes(1));
    assert.ok(chat.last.tokens < tokens);
  });

  test(`${engine}: a growing conversation is compacted before the window is full`, async () => {
    const chat = new Chat(world, `threshold-${engine}`);
    await chat.talk(12, 2800);
    assert.ok(chat.requests.every(({ reply }) => !reply.status));
    assert.match(notes(chat.last).join(), /Summary \d+\./);
    assert.ok(!questions(chat.last).includes(1));
    assert.ok(!chat.requests.some(({ text }) => text.includes("<creel-notice>")));
  });

  test(`${engine}: a long call is shown as it was made, or as a line of text`, async () => {
    const chat = new Chat(world, `writer-${engine}`);
    for (const turn of upTo(12)) {
      await chat.say("", { steps: [write(`draft-${turn}.txt`), chat.read(10)] });
    }
    assert.ok(
      !chat.last.messages.some(({ callTexts }) => callTexts.join().includes("draft-1.txt")),
    );
    if (engine === "lossless") {
      assert.ok(chat.requests.some(({ text }) => /<creel-notice>[^<]*draft-1\.txt/.test(text)));
    }
  });

  test(`${engine}: a provider that reports a full window costs no turn`, async () => {
    const chat = new Chat(world, `reported-${engine}`);
    await chat.talk(2, 1500, { usage: WINDOW - 2000 });
    await chat.say();
    assert.ok(questions(chat.last).includes(3));
  });

  test(`${engine}: an overflow is answered with a smaller request`, async () => {
    const chat = new Chat(world, `overflow-${engine}`);
    await chat.talk(4, 2500);
    const [refused, retry] = await chat.say(words(20), { steps: [overflow(WINDOW + 8000)] });
    assert.ok(retry.tokens < refused.tokens - 2000);
    assert.ok(questions(retry).includes(5));
    await chat.say();
    assert.ok(chat.last.tokens < refused.tokens - 2000);
  });

  test(`${engine}: a tool loop that outgrows the window several times keeps its request`, async () => {
    const chat = new Chat(world, `loop-${engine}`);
    await chat.say();
    const steps = Array.from({ length: 32 }, () => ({ ...chat.read(2800), ballast: 10_000 }));
    const requests = await chat.say("Read every page.", { steps });
    assert.ok(requests.filter(({ reply }) => reply.status).length >= 3);
    for (const request of requests) assert.ok(questions(request).includes(2));
    assert.match(chat.last.text, /Page 32\./);
    await chat.say();
  });
}
