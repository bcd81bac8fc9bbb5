// The way out. OpenClaw's transcripts hold every message but none of an engine's summaries, so
// each chat gets them as a compaction of OpenClaw's own.

import { createInterface } from "node:readline/promises";

import { SessionManager } from "openclaw/plugin-sdk/agent-sessions";

import { findChat } from "./chats.ts";
import type { Api, HostConfig } from "./host.ts";
import { callSession } from "./session.ts";
import { isIgnored } from "./settings.ts";
import { Sidecars } from "./sidecars.ts";

/** Appending needs only the end of a transcript. */
const LOADED = { maxBytes: 8 << 20, maxEvents: 1000 };

export async function leave(
  api: Api,
  config: HostConfig,
  { erase }: { erase?: boolean },
): Promise<void> {
  const sidecars = Sidecars.shared(api, config);
  try {
    const keys = (await sidecars.stored.list()).map(({ name }) => name);
    const failures: string[] = [];
    for (const key of keys.filter((it) => !isIgnored(config, it))) {
      await handOver(sidecars, config, key).catch((error) => failures.push(`${key}: ${error}`));
    }
    if (failures.length > 0) {
      const heading = "creel stays on and nothing was erased, since these chats got no summary:";
      throw new Error([heading, ...failures].join("\n"));
    }
    await api.runtime.config.mutateConfigFile({
      afterWrite: { mode: "auto" },
      mutate({ plugins }) {
        if (plugins?.slots?.contextEngine === "creel") plugins.slots.contextEngine = "legacy";
      },
    });
    say("creel is no longer OpenClaw's context engine.");
    await offerToErase(sidecars, keys, erase);
    say("To remove the plugin, run: openclaw plugins uninstall creel");
  } finally {
    Sidecars.stop();
  }
}

async function handOver(sidecars: Sidecars, config: HostConfig, key: string): Promise<void> {
  const chat = findChat(config, key);
  const parting = chat && (await callSession(sidecars, chat.target, "openclaw.handOver", {}));
  if (!parting) return;
  const transcript = await SessionManager.openBoundedAsync(chat.target, LOADED);
  transcript.appendCompaction(parting.summary, parting.firstKept, parting.tokens);
  say(`${key}: has its summary`);
}

async function offerToErase({ stored }: Sidecars, keys: string[], erase = false): Promise<void> {
  const { sessions } = await stored.call("sessions", {});
  const own = new Set(keys.map((key) => stored.name(key)));
  // A chat from lossless-claw has a name of its own until its next turn.
  const isCopy = (name: string): boolean => own.has(name) || name.startsWith("lcm:");
  const copies = sessions.map(({ name }) => name).filter(isCopy);
  if (copies.length === 0) return;
  const what = `creel's copies of the chats (${copies.length})`;
  if (!erase && !(await confirm(`Erase ${what}? OpenClaw keeps its own.`))) {
    say(`Kept ${what}. To erase them, run: openclaw creel leave --erase`);
    return;
  }
  for (const session of copies) await stored.call("forget", { session });
  say(`Erased ${what}.`);
}

async function confirm(question: string): Promise<boolean> {
  if (!process.stdin.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${question} [y/N] `).finally(() => terminal.close());
  return /^y(es)?$/i.test(answer.trim());
}

/** A session's key comes from a channel, so it must not be able to steer the terminal. */
function say(line: string): void {
  process.stdout.write(`${line.replaceAll(/\p{Cc}/gu, "?")}\n`);
}
