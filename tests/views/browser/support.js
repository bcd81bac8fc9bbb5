// The built binary, a scratch folder to run it in, and a browser that stays off the network.

import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const repo = (path) => join(import.meta.dirname, "../../..", path);
export const SAMPLE = repo("samples/session.jsonl");

const scratch = mkdtempSync(join(tmpdir(), "creel-page-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));
export const inScratch = (name) => join(scratch, name);

export function creel(...args) {
  const env = { ...process.env, CREEL_HOME: inScratch("home") };
  const binary = process.env.CREEL_BIN ?? repo("target/release/creel");
  return execFileSync(binary, args, { cwd: scratch, env, encoding: "utf8" });
}

export function launch() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? onPath.find(existsSync),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--host-resolver-rules=MAP * ~NOTFOUND",
    ],
  });
}

/** Opens a file of the scratch folder. `troubles` collects errors, dialogs and fetches. */
export async function open(browser, name, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 1000 }, ...options });
  const url = pathToFileURL(inScratch(name)).href;
  const troubles = [];
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on("console", (message) => troubles.push(message.text()));
  page.on("dialog", (dialog) => troubles.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => request.url() === url || troubles.push(request.url()));
  await page.goto(url);
  return { page, troubles };
}

export const number = (text) => Number(text.match(/[\d,]+/)[0].replaceAll(",", ""));
export const chosen = async (page) => number(await page.textContent("#chosen"));

export async function openDrawn(browser, name, options) {
  const opened = await open(browser, name, options);
  await opened.page.waitForSelector(".tile");
  return opened;
}

export function writeSession(name, entries) {
  const wrap = (entry) => (entry.role ? { type: "message", message: entry } : entry);
  const lines = [{ type: "session" }, ...entries].map((entry) => JSON.stringify(wrap(entry)));
  writeFileSync(inScratch(name), lines.join("\n"));
}

export function turn(n, { said = `Look at part ${n}.`, tool = "read", output = "fine" } = {}) {
  const call = { type: "toolCall", id: `c${n}`, name: tool, arguments: { path: `src/m${n}.rs` } };
  return [
    { role: "user", content: said },
    { role: "assistant", content: [call], stopReason: "toolUse" },
    { role: "toolResult", toolCallId: call.id, content: [{ type: "text", text: output }] },
    { role: "assistant", content: [{ type: "text", text: `Done ${n}.` }], stopReason: "stop" },
  ];
}
