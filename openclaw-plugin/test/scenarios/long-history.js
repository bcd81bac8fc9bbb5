// OpenClaw hands an engine at most 8 bytes of transcript for each token of the window.

import assert from "node:assert/strict";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";

import { Chat, notes, questions, reminders, words } from "../support/chat.js";
import { WINDOW } from "../support/model.js";

/** Makes OpenClaw's tail hold under four turns. */
export const ballast = WINDOW * 2;

export function longHistory(world) {
  for (const transport of ["OpenAI", "Anthropic"]) {
    test(`${transport}: past OpenClaw's tail, the prefix changes only at a compaction`, async () => {
      const chat = new Chat(world, `long-${transport.toLowerCase()}`);
      if (transport === "Anthropic") await chat.useAnthropic();
      await chat.say("The cellar code is kumquat.", { ballast });
      for (let turn = 0; turn < 15; turn++) {
        await chat.say(words(1000), { steps: [chat.read(300)], ballast });
      }

      assert.ok(chat.requests.some((request) => questions(request).length >= 8));
      const changes = chat.requests.slice(1).flatMap((request, at) => {
        const previous = chat.requests[at];
        const isSame =
          request.system === previous.system && startsWith(request.messages, lasting(previous));
        return isSame ? [] : [[previous, request]];
      });
      assert.ok(changes.length >= 1 && changes.length <= 4, `${changes.length} changes`);
      for (const [previous, request] of changes) {
        assert.ok(request.tokens < previous.tokens + 500);
        assert.notDeepEqual(marks(request), marks(previous));
      }
      assert.match(chat.last.system, /creel_recall with tool "recall_search" finds/);
      if (transport === "Anthropic") assertThinkingIsBound(chat.requests);

      assert.match(notes(chat.last).join(), /Summary \d+\./);
      assert.ok(!questions(chat.last).includes(1));
      assert.match(notes(chat.last).join(), /The cellar code is kumquat/);
      assert.ok(chat.requests.some((request) => reminders(request).length > 0));
      assert.match(await chat.recall("recall_search", { query: "cellar code" }), /kumquat/);
      assert.match(await chat.recall("recall_expand", { from: 0 }), /The cellar code is kumquat\./);
    });
  }

  test("a retry after a server error keeps the running turn", async () => {
    const chat = new Chat(world, "retry");
    await chat.talk(5, 10, { ballast });
    const steps = [chat.read(10), { status: 503, error: "Service unavailable" }, chat.read(10)];
    await chat.say("", { steps });
    assert.deepEqual(questions(chat.last), [1, 2, 3, 4, 5, 6]);
    assert.match(chat.last.text, /Page 1\..*Page 2\./s);
  });
}

/** A request less the runtime context at its end, which OpenClaw writes anew for some models. */
export function lasting({ messages }) {
  return messages.at(-1).text.startsWith("<<<BEGIN_OPENCLAW") ? messages.slice(0, -1) : messages;
}

function startsWith(messages, prefix) {
  return isDeepStrictEqual(messages.slice(0, prefix.length), prefix);
}

/** What a compaction leaves in a request: notes, and the markers of clipped results. */
function marks(request) {
  return [notes(request), request.text.match(/\[[^\]]*\bmessage \d+[^\]]*\]/g)];
}

/** Signed thinking is valid only behind the very messages that it was written under. */
function assertThinkingIsBound(requests) {
  const writtenUnder = new Map(requests.map(({ signature, messages }) => [signature, messages]));
  for (const { messages } of requests) {
    for (const [at, { signatures }] of messages.entries()) {
      for (const one of signatures) assert.deepEqual(messages.slice(0, at), writtenUnder.get(one));
    }
  }
  const replayed = requests.map(({ messages }) => messages.flatMap((m) => m.signatures).length);
  assert.ok(Math.max(...replayed) >= 14, "thinking from before the tail is sent too");
}
