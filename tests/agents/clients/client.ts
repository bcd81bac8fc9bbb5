// What the tests need of a program that talks to a model.

import type { Call } from "../upstream/api.ts";
import type { Home } from "../proxy.ts";

export const KEY = "sk-a-key-for-the-scripted-provider";

export interface Client {
  /** Runs one turn of the conversation, and returns all that the client made of its replies. */
  say(text: string): Promise<string>;
  /** The call by which a model has this client run a shell command. */
  shell(command: string): Omit<Call, "id">;
}

/** Sets a client up to use the provider at `url`, which has no `/v1`. */
export type Connect = (home: Home, url: string) => Client;

export const bash: Client["shell"] = (command) => ({ name: "bash", input: { command } });
