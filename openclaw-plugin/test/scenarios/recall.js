// What the agent can get back: by a question, and from beyond its own conversation.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Chat, questions } from "../support/chat.js";

const DATE = String.raw`\d{4}-\d\d-\d\d \d\d:\d\d UTC`;

export function recall(world) {
  const { gateway, model } = world;

  test("recall_ask has the agent's model answer in a line, which names its message", async () => {
    const chat = new Chat(world, "asker");
    await chat.say("The shed code is feijoa.");
    const asked = model.summaries.length;
    const answer = await chat.recall("recall_ask", { question: "Which code opens the shed?" });
    assert.match(answer, new RegExp(`It is feijoa \\[message 0, user, ${DATE}\\]`));
    assert.equal(model.summaries.length, asked + 1);
  });

  test("a scope reaches past /new and into the chats that it names, and no others", async (t) => {
    const [home, work, guest] = ["ines-home", "ines-work", "omar"].map((it) => new Chat(world, it));
    await home.say("The boat code is lychee.");
    await guest.say("The boat code is damson.");
    await home.command("/new");
    const use = (engines) =>
      gateway.reconfigure((config) => (config.plugins.entries.creel.config = { engines }));
    await use({ lossless: { powers: { scope: ["agent:main:ines-*"] } } });
    t.after(() => use({}));

    const hit = new RegExp(`\\(${home.key}[^)]*before a reset\\), message 0, user, ${DATE}\\]`);
    const search = { query: "boat code" };
    assert.match(await home.recall("recall_search", search), hit);
    assert.deepEqual(questions(home.last), [2]);
    assert.match(await work.recall("recall_ask", { question: "Which boat code?" }), hit);
    await guest.recall("recall_search", search);
    const heard = [home, work, guest].map(({ last }) => [
      ...new Set(last.text.match(/lychee|damson/g)),
    ]);
    assert.deepEqual(heard, [["lychee"], ["lychee"], ["damson"]]);
    assert.match(await gateway.creel("search", "--all", "boat code"), /^(?=.*lychee).*damson/s);
  });
}
