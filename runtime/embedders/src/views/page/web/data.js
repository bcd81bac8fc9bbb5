// The page's data, as page/mod.rs writes it, and the window of any request rebuilt from it.

/**
 * @typedef {object} Tile One thing in a window.
 * @property {string} group
 * @property {string} name
 * @property {number} tokens
 * @property {number} [seq] The message, if it is one.
 * @property {number} [whole] What the message costs whole, if it is clipped.
 *
 * @typedef {object} Stays Each stay of a message in the context, from one request until another.
 * @property {number[]} message
 * @property {number[]} from
 * @property {number[]} until
 * @property {number[]} saved Tokens less than the whole message.
 * @property {number[]} clipped 1 or 0.
 *
 * @typedef {"kept" | "clipped" | "summarised" | "leftOut"} Fate
 *
 * @typedef {object} Run One engine's replay.
 * @property {string} engine
 * @property {Tile[]} fixed What every request holds.
 * @property {number[]} tokens For each request.
 * @property {Record<Fate, number[]>} fates For each request, in tokens of the history.
 * @property {number[]} compactions The requests that compacted.
 * @property {Stays} stays
 * @property {(Tile & {from: number, until: number})[]} others Stays of what is no message.
 *
 * @typedef {object} Data
 * @property {number} budget
 * @property {Record<string, string>} groups Their names for people, in the window's order.
 * @property {{seq: number[], group: string[], name: string[], tokens: number[]}} messages
 * @property {Run[]} runs
 */

/** @type {[Fate, string][]} From the bottom of a strip to its top. */
const FATES = [
  ["kept", "Kept"],
  ["clipped", "Clipped"],
  ["summarised", "Summarised"],
  ["leftOut", "Left out"],
];

/**
 * @param {string} packed Deflated JSON, in base64.
 * @returns {Promise<Data>}
 */
async function load(packed) {
  const binary = atob(packed);
  const bytes = new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
  const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  /** @type {Data} */
  const data = await new Response(json).json();
  accumulate(data.messages.seq);
  for (const { tokens, fates, stays } of data.runs) {
    [tokens, ...Object.values(fates), stays.message, stays.from, stays.until].forEach(accumulate);
  }
  return data;
}

/**
 * Turns differences back into values.
 * @param {number[]} column
 */
function accumulate(column) {
  for (let at = 1; at < column.length; at++) column[at] += column[at - 1];
}

/**
 * @param {Data} data
 * @param {Run} run
 * @param {number} request
 * @returns {Tile[]}
 */
function tilesAt({ messages }, { fixed, stays, others }, request) {
  const tiles = [
    ...fixed,
    ...others.filter(({ from, until }) => from <= request && request < until),
  ];
  for (let stay = 0; stay < stays.from.length && stays.from[stay] <= request; stay++) {
    if (request >= stays.until[stay]) continue;
    const message = stays.message[stay];
    tiles.push({
      group: messages.group[message],
      name: messages.name[message],
      tokens: messages.tokens[message] - stays.saved[stay],
      seq: messages.seq[message],
      whole: stays.clipped[stay] ? messages.tokens[message] : undefined,
    });
  }
  return tiles;
}
