// The built binary as a proxy, in a home of its own.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

export const CREEL = resolve(
  process.env.CREEL_BIN ?? join(import.meta.dirname, "../../target/release/creel"),
);

/** An empty home, whose programs get nothing from the tester's environment. */
export class Home {
  readonly path = mkdtempSync(join(tmpdir(), "creel-agents-"));
  readonly env: Record<string, string> = {
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    HOME: this.path,
    CREEL_HOME: join(this.path, "creel"),
    DO_NOT_TRACK: "1",
  };

  write(name: string, text: string): void {
    const file = join(this.path, name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }

  /** Rejects unless the program exits with 0. */
  run(program: string, ...args: string[]): Promise<{ stdout: string; stderr: string }> {
    const options = { cwd: this.path, env: this.env, maxBuffer: 1 << 26 };
    const running = promisify(execFile)(program, args, options);
    running.child.stdin?.end();
    return running;
  }

  [Symbol.dispose](): void {
    rmSync(this.path, { recursive: true, force: true });
  }
}

/** Starts `creel proxy` on a free port, which its first line names. */
export async function startProxy(home: Home, options: string[]) {
  const args = ["proxy", "--listen", "127.0.0.1:0", ...options];
  const child = spawn(CREEL, args, { env: home.env, stdio: ["ignore", "ignore", "pipe"] });
  const ended = once(child, "close");
  const log: string[] = [];
  const lines = createInterface(child.stderr).on("line", (line) => log.push(line));
  await Promise.race([once(lines, "line"), ended]);
  const url = log[0]?.match(/http:\/\/127\.0\.0\.1:\d+/)?.[0];
  if (!url) throw new Error(`the proxy did not start: ${log.join("\n")}`);
  return {
    url,
    log,
    pid: child.pid!,
    async [Symbol.asyncDispose]() {
      child.kill();
      await ended;
    },
  };
}
