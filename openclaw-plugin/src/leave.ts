// The way out. OpenClaw's transcripts hold every message but none of an engine's summaries, so
// each chat gets them as a compaction of OpenClaw's own.

import { createInterface } from "node:readline/promises";

import { SessionManager } from "openclaw/plugin-sdk/agent-sessions";

import { findChat } from "./chats.ts";
import type { Api, HostConfig } from "./host.ts";
import { callSession } from "./session.ts";
import { isIgnored } from "./settings.ts";
import { Sidecars } from "./sidecars.ts";

const IMPORTED = "lcm:";
/** Appending needs only the end of a transcript. */
const LOADED = { maxBytes: 8 << 20, maxEvents: 1000 };

interface Copy {
  /** creel's name for it, and OpenClaw's. */
  session: string;
  key: string;
}

export async function leave(
  api: Api,
  config: HostConfig,
  { erase }: { erase?: boolean },
): Promise<void> {
  const sidecars = Sidecars.shared(api, config);
  try {
    const keys = (await copies(sidecars, config)).map(({ key }) => key);
    const failures: string[] = [];
    for (const key of new Set(keys.filter((it) => !isIgnored(config, it)))) {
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
    await offerToErase(sidecars, await copies(sidecars, config), erase);
    say("To remove the plugin, run: openclaw plugins uninstall creel");
  } finally {
    Sidecars.stop();
  }
}

/** This profile's sessions, and its imports from lossless-claw whose chats have had no turn since. */
async function copies({ stored }: Sidecars, config: HostConfig): Promise<Copy[]> {
  const { sessions } = await stored.call("sessions", {});
  return sessions.flatMap(({ name: session, importedFor }) => {
    const imported = session.startsWith(IMPORTED) && session.slice(IMPORTED.length);
    // A plain `creel import` names no profile, so there the chat's key has to tell.
    if (imported && !importedFor)
      return findChat(config, imported) ? [{ session, key: imported }] : [];
    const key = stored.key(imported ? imported + importedFor : session);
    return key === undefined ? [] : [{ session, key }];
  });
}

async function handOver(sidecars: Sidecars, config: HostConfig, key: string): Promise<void> {
  const chat = findChat(config, key);
  const parting = chat && (await callSession(sidecars, chat.target, "openclaw.handOver", {}));
  if (!parting) return;
  const transcript = await SessionManager.openBoundedAsync(chat.target, LOADED);
  transcript.appendCompaction(parting.summary, parting.firstKept, parting.tokens);
  say(`${key}: has its summary`);
}

async function offerToErase(sidecars: Sidecars, found: Copy[], erase = false): Promise<void> {
  if (found.length === 0) return;
  const what = `creel's copies of the chats (${found.length})`;
  const question =
    "OpenClaw keeps its transcripts, but older history, such as lossless-claw's, may be only in " +
    `creel. \`openclaw creel backup FILE\` saves it.\nErase ${what}?`;
  if (!erase && !(await confirm(question))) {
    say(`Kept ${what}. To erase them, run this before you uninstall: openclaw creel leave --erase`);
    return;
  }
  for (const { session } of found) await sidecars.stored.call("forget", { session });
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
