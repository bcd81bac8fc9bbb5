// The page's data, as page/mod.rs writes it, and the window of any request rebuilt from it.

/**
 * @typedef {object} Tile One thing in a window.
 * @property {string} group
 * @property {string} name
 * @property {number} tokens
 * @property {number} [seq] The message, if it is one.
 * @property {number} [minute] When the message was written, in minutes since 1970, or 0.
 * @property {string} [speaker] Who wrote the message, or nothing.
 * @property {number} [whole] What the message costs whole, if it is clipped.
 *
 * @typedef {object} Intervals Each run of requests that has a message in the context.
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
 * @property {Intervals} intervals
 * @property {(Tile & {from: number, until: number})[]} others The intervals of notes and the like.
 *
 * @typedef {Record<"seq" | "tokens" | "minute", number[]> &
 *   Record<"group" | "name" | "speaker", string[]>} Messages
 *
 * @typedef {object} Data
 * @property {number} budget
 * @property {Record<string, string>} groups Their names for people, in the window's order.
 * @property {Messages} messages
 * @property {Run[]} runs
 */

/** @type {[Fate, label: string, meaning: string][]} From the bottom of a strip to its top. */
const FATES = [
  ["kept", "Kept", "sent as it was"],
  ["clipped", "Clipped", "sent cut short, and drawn at its full size"],
  ["summarised", "Summarised", "a summary stands for it"],
  ["leftOut", "Left out", "nothing stands for it"],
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
  [data.messages.seq, data.messages.minute].forEach(accumulate);
  for (const { tokens, fates, intervals } of data.runs) {
    const { message, from, until } = intervals;
    [tokens, ...Object.values(fates), message, from, until].forEach(accumulate);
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
function tilesAt({ messages }, { fixed, intervals, others }, request) {
  const tiles = [
    ...fixed,
    ...others.filter(({ from, until }) => from <= request && request < until),
  ];
  for (let at = 0; at < intervals.from.length && intervals.from[at] <= request; at++) {
    if (request >= intervals.until[at]) continue;
    const message = intervals.message[at];
    tiles.push({
      group: messages.group[message],
      name: messages.name[message],
      tokens: messages.tokens[message] - intervals.saved[at],
      seq: messages.seq[message],
      minute: messages.minute[message],
      speaker: messages.speaker[message],
      whole: intervals.clipped[at] ? messages.tokens[message] : undefined,
    });
  }
  return tiles;
}
