/** The binary in an empty home, a registry on loopback, and a client of `creel serve`. */

import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";

const CREEL = resolve(process.env.CREEL_BIN ?? "../target/release/creel");

export const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "creel-wrap-")));
/** The file that any of a plugin's code would make, if it ran outside the sandbox. */
export const MARKER = join(root, "marker");
Object.assign(process.env, { MARKER, CREEL_HOME: join(root, "home") });

process.on("exit", () => fs.rmSync(root, { recursive: true, force: true }));

export function creel(...args: string[]): Promise<{ code: unknown; output: string }> {
  return new Promise((done) =>
    execFile(CREEL, args, { cwd: root, maxBuffer: 1 << 28 }, (error, stdout, stderr) =>
      done({ code: error?.code ?? 0, output: stdout + stderr }),
    ),
  );
}

export function folder(name: string, files: Record<string, string>): string {
  fs.mkdirSync(join(root, name));
  for (const [file, text] of Object.entries(files)) fs.writeFileSync(join(root, name, file), text);
  return join(root, name);
}

export function tarball(path: string): Buffer {
  return execFileSync("tar", ["-czf", "-", "-C", dirname(path), basename(path)]);
}

/** Serves on loopback until the tests end, and gives the origin. */
export async function listen(answer: RequestListener): Promise<string> {
  const server = createServer(answer).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** An npm registry that has these folders. */
export function registry(...folders: string[]): Promise<string> {
  return listen(({ url, headers }, response) => {
    for (const path of folders) {
      const about = JSON.parse(fs.readFileSync(join(path, "package.json"), "utf8"));
      const { name, version } = about;
      if (url === `/${name}.tgz`) return response.end(tarball(path));
      if (url !== `/${name}`) continue;
      const dist = { tarball: `http://${headers.host}/${name}.tgz` };
      const versions = { [version]: { ...about, dist } };
      return response.end(JSON.stringify({ name, versions, "dist-tags": { latest: version } }));
    }
    return response.writeHead(404).end("{}");
  });
}

/** The fields of the answers that the tests read. */
export interface Answer {
  messages: { role: string; content: unknown }[];
  systemPromptAddition: string | null;
  findings: unknown[];
  tokens: number;
  outcome: string;
  text: string;
  isError: boolean;
}

export class Server {
  /** What it has logged. */
  log = "";
  /** The prompts that its engine has sent to the model. */
  readonly prompts: string[] = [];
  readonly #child = spawn(CREEL, ["serve"]);
  readonly #lines = createInterface(this.#child.stdout)[Symbol.asyncIterator]();
  #calls = 0;

  constructor() {
    this.#child.stderr.on("data", (chunk) => (this.log += chunk));
  }

  async call(method: string, params: object): Promise<Answer> {
    this.#send({ id: ++this.#calls, method, params });
    for (;;) {
      const line = JSON.parse((await this.#lines.next()).value ?? this.log);
      if (line.error) throw new Error(line.error.message);
      if (!line.method) return line.result;
      this.prompts.push(line.params.prompt);
      this.#send({ id: line.id, result: { text: "Boats wait in the harbour." } });
    }
  }

  /** Waits for a line of the log, which comes by another pipe than the answers. */
  async logs(text: string): Promise<void> {
    const signal = AbortSignal.timeout(60_000);
    while (!this.log.includes(text)) await once(this.#child.stderr, "data", { signal });
  }

  async stop(): Promise<void> {
    this.#child.stdin.end();
    await once(this.#child, "close");
  }

  #send(message: object): void {
    this.#child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }
}
