// The way out.

import assert from "node:assert/strict";

import { questions, summaries } from "../support/chat.js";

/** Leaves creel under the running gateway. `chat` has a summary, and began with `word`. */
export async function leave({ gateway }, chat, word) {
  const [summarised, visible] = [summaries(chat.last), questions(chat.last)];
  assert.ok(summarised.length > 0 && !visible.includes(1));

  const from = gateway.log.length;
  const kept = await gateway.openclaw("creel", "leave");
  assert.ok(kept.includes(`${chat.key}: has its summary`), kept);
  assert.match(kept, /Kept .* leave --erase/);
  assert.ok(gateway.creelHolds(chat.key));
  await gateway.until("OpenClaw has taken over", () => gateway.log.includes("applied", from));

  const erased = await gateway.openclaw("creel", "leave", "--erase");
  assert.match(erased, /Erased/);
  assert.ok(!erased.includes("has its summary"), erased);
  // A session that the user stored under a name of their own is not the plugin's to erase.
  assert.doesNotMatch(await gateway.creel("sessions"), /agent:/);
  assert.ok(!gateway.creelHolds(word, chat.key));

  await gateway.openclaw("plugins", "uninstall", "creel", "--force");
  await chat.say();
  assert.ok(!chat.last.tools.some(({ name }) => name === "creel_recall"));
  assert.deepEqual(summaries(chat.last), summarised);
  assert.deepEqual(questions(chat.last), [...visible, chat.turns]);
}
