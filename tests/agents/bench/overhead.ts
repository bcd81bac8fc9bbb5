// Measures the proxy on a recorded pi session, on Linux: node bench/overhead.ts SESSION [OTHER]
//
// OTHER is a shell command that starts another proxy on port $PORT, in front of $UPSTREAM.

import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

import { Home, startProxy } from "../proxy.ts";
import { listen } from "../upstream/server.ts";
import { startProvider, type Played } from "./provider.ts";
import { exchanges } from "./recording.ts";
import { bill, blindEdits } from "./score.ts";

const LARGE_BYTES = 1 << 20;
const LARGE_REQUESTS = 40;

const [file, other] = process.argv.slice(2);
if (!file) throw new Error("usage: node bench/overhead.ts SESSION [OTHER]");

const session = exchanges(file, ["a"]);
// A second conversation grows to a megabyte in strides of ten requests, and then goes on by one.
const copies = Math.ceil(LARGE_BYTES / session.at(-1)!.request().length) + 1;
const tiled = exchanges(
  file,
  Array.from({ length: copies }, (_, copy) => `b${copy}`),
);
const first = tiled.findIndex(({ request }) => request().length >= LARGE_BYTES);
const large = tiled
  .slice(0, first + LARGE_REQUESTS)
  .filter((_, at) => at >= first || at % 10 === 0);

using provider = await startProvider();
await provider.play(provider.url, session); // This warms up Node's compiler.
const direct = await provider.play(provider.url, session);
const directLarge = await provider.play(provider.url, large);

const round = (value: number) => Number(value.toFixed(2));
const quantile = (values: number[], share: number) =>
  round(values.toSorted((a, b) => a - b)[Math.floor(share * values.length)]);
const added = (played: Played, base: Played) => played.waits.map((ms, at) => ms - base.waits[at]);

const costs = (played: Played) => ({
  bill: bill(played),
  "blind edits": blindEdits(session, played.requests),
});

/** Linux counts a process's time in hundredths of a second. */
function cpuMs(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1)!.split(" ");
  return 10 * (Number(fields[11]) + Number(fields[12]));
}

async function measure({ url, pid }: { url: string; pid: number }) {
  const before = cpuMs(pid);
  const played = await provider.play(url, session);
  const cpu = cpuMs(pid) - before;
  const addedLarge = added(await provider.play(url, large), directLarge).slice(-LARGE_REQUESTS);
  const peak = readFileSync(`/proc/${pid}/status`, "utf8").match(/VmHWM:\s*(\d+)/)![1];
  return {
    ...costs(played),
    "added ms, p50": quantile(added(played, direct), 0.5),
    p99: quantile(added(played, direct), 0.99),
    "at 1 MB, p50": quantile(addedLarge, 0.5),
    "CPU ms": round(cpu / session.length),
    "peak MB": Math.round((Number(peak) * 1024) / 1e6),
  };
}

async function startOther(home: Home, command: string) {
  const free = await listen(createServer());
  free[Symbol.dispose]();
  const env = { ...home.env, PORT: new URL(free.url).port, UPSTREAM: provider.url };
  const child = spawn("sh", ["-c", `exec ${command}`], { cwd: home.path, env, stdio: "ignore" });
  while (!(await fetch(free.url).catch(() => false))) {
    if (child.exitCode !== null) throw new Error(`${command} ended with ${child.exitCode}`);
    await sleep(200);
  }
  return { url: free.url, pid: child.pid!, [Symbol.dispose]: () => child.kill() };
}

const rows: Record<string, object> = { direct: costs(direct) };
using home = new Home();
{
  await using proxy = await startProxy(home, ["--upstream", provider.url, "--budget", "200k"]);
  rows.creel = await measure(proxy);
}
if (other) {
  using proxy = await startOther(home, other);
  rows.other = await measure(proxy);
}
console.log(`${session.length} requests of up to ${session.at(-1)!.request().length} bytes`);
console.table(rows);
