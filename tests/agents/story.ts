// One conversation for every client: a fact is seen in the first turn, buried under later work,
// and asked for. The scripted model knows nothing but what each request shows it.

import assert from "node:assert/strict";

import type { Client } from "./clients/client.ts";
import { CREEL, type Home } from "./proxy.ts";
import type { Call, Reply } from "./upstream/api.ts";
import type { Request } from "./upstream/server.ts";

export const BUDGET = 40_000;
const SECRET = "violet walrus";
const FACT = `the harbour door opens to the words ${SECRET}`;
const REPORTS = 16;

/** About 3,000 tokens, which no client cuts. The first has the fact where no clip would reach. */
function report(number: number): string {
  const line = (at: number) => `crate ${at} of shipment ${number} was weighed and sent on`;
  const lines = Array.from({ length: 250 }, (_, at) => line(at));
  return (number === 0 ? lines.with(125, FACT) : lines).join("\n");
}

/**
 * The first words of the source, each once, since creel takes only a summary that is about it.
 * The fact is left out, so that only recall can bring it back.
 */
function summary({ history }: Request): Reply {
  const prompt = history.map(({ text }) => text).join(" ");
  const source = prompt.match(/<conversation>\n(.*)<\/conversation>/s)?.[1] ?? prompt;
  const words = new Set(source.replaceAll(SECRET, "").match(/\b[a-z]{2,12}\b/g));
  return { text: [...words].slice(0, 60).join(" ") };
}

const resultOf = ({ history }: Request, id: string): string | undefined =>
  history.find((part) => part.kind === "result" && part.id === id)?.text;

export class Story {
  /** What the model does with each of its next requests. */
  #steps: ((request: Request) => Reply)[] = [];
  /** The requests of the conversation itself, without those for summaries and titles. */
  readonly #requests: Request[] = [];

  readonly script = (request: Request): Reply => {
    if (request.tools.length === 0) return summary(request);
    this.#requests.push(request);
    return this.#steps.shift()?.(request) ?? { text: "This request was not in the script." };
  };

  /** Returns what each side received in one turn, which must take exactly these steps. */
  async #turn(client: Client, text: string, ...steps: ((request: Request) => Reply)[]) {
    this.#steps = [...steps];
    const before = this.#requests.length;
    const received = await client.say(text);
    const requests = this.#requests.slice(before);
    assert.equal(requests.length, steps.length, `the requests for "${text}"`);
    return { received, requests };
  }

  async play(home: Home, client: Client): Promise<void> {
    for (let number = 0; number <= REPORTS; number++) home.write(`${number}.log`, report(number));
    home.write("report", 'cat "$1.log"');
    const shell = (id: string, command: string): Call => ({ id, ...client.shell(command) });
    const read = (number: number) => () => ({
      text: `Reading report ${number}.`,
      calls: [shell(`call_report${number}`, `sh report ${number}`)],
    });
    const search = (id: string): Call => ({
      id,
      name: "recall_search",
      input: { query: "harbour" },
    });
    const done = () => ({ text: "All is in order." });

    const first = await this.#turn(client, "Check the first report.", read(0), done);
    assert.ok(resultOf(first.requests[1], "call_report0")?.includes(FACT));
    const others = Array.from({ length: REPORTS }, (_, at) => read(at + 1));
    await this.#turn(client, "Now check all the others.", ...others, done);

    const asked = await this.#turn(
      client,
      "Which words open the door?",
      () => ({ text: "I will look that up.", calls: [search("call_alone")] }),
      (request) => ({
        text: `Say ${resultOf(request, "call_alone")?.match(/words (\w+ \w+)/)?.[1]}.`,
      }),
    );
    assert.ok(!asked.requests[0].raw.includes(SECRET), "the fact was compacted away");
    assert.ok(asked.requests[0].tools.includes("recall_search"));
    assert.match(asked.received, new RegExp(`Say ${SECRET}\\.`));

    const calls = [search("call_beside"), shell("call_own", "echo unlocked")];
    const mixed = await this.#turn(client, "Open it.", () => ({ text: "Opening.", calls }), done);
    assert.ok(resultOf(mixed.requests[0], "call_alone")?.includes(SECRET), "recall is remembered");
    assert.ok(resultOf(mixed.requests[1], "call_beside")?.includes(SECRET));
    assert.ok(resultOf(mixed.requests[1], "call_own")?.includes("unlocked"));
    assert.doesNotMatch(asked.received + mixed.received, /recall_search|call_alone|call_beside/);

    const found = await home.run(CREEL, "search", "--all", "--json", '"check all the others"');
    assert.equal(JSON.parse(found.stdout).length, 1, "one ordinary session holds the history");
  }
}
