// A real npm registry on loopback, which knows only what a test publishes to it.

import { fork } from "node:child_process";
import { once } from "node:events";
import { globSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { freePort } from "./home.js";

const VERDACCIO = join(import.meta.dirname, "../registry/node_modules/verdaccio/bin/verdaccio");

export function tarballsIn(...folder) {
  return globSync(join(...folder, "*.tgz"));
}

export class Registry {
  #gateway;
  #process;

  constructor(gateway) {
    this.#gateway = gateway;
  }

  /** Also makes it the registry of every npm that runs in the gateway's home. */
  async start() {
    const { path } = this.#gateway.home;
    const listen = `127.0.0.1:${await freePort()}`;
    const settings = {
      listen,
      storage: path("registry"),
      packages: { "**": { access: "$all", publish: "$all" } },
      max_body_size: "500mb",
      web: { enable: false },
      log: { type: "stdout", level: "error" },
    };
    writeFileSync(path("verdaccio.yaml"), JSON.stringify(settings));
    const npmrc = [`registry=http://${listen}`, `//${listen}/:_authToken=none`, "audit=false"];
    writeFileSync(path(".npmrc"), [...npmrc, "update-notifier=false"].join("\n"));
    this.#process = fork(VERDACCIO, ["--config", path("verdaccio.yaml")], { execArgv: [] });
    const ended = once(this.#process, "exit").then(() => new Error("the registry ended"));
    // It sends one message, once it listens.
    const outcome = await Promise.race([once(this.#process, "message"), ended]);
    if (outcome instanceof Error) throw outcome;
  }

  async publish(...folder) {
    for (const tarball of tarballsIn(...folder)) await this.#gateway.run("npm", "publish", tarball);
  }

  stop() {
    this.#process?.kill();
  }
}
