// One request's window: a meter, and a treemap in which area is tokens.

/** @typedef {{x: number, y: number, width: number, height: number}} Box */

/** Tiles of fewer square pixels are drawn as one. */
const SMALLEST_TILE = 24;
const LINE_PIXELS = 14;

/**
 * @param {HTMLElement} panel
 * @param {Data} data
 * @param {Tile[]} tiles
 */
function drawWindow(panel, data, tiles) {
  const total = sum(tiles);
  const groups = Object.keys(data.groups)
    .map((group) => ({ group, members: tiles.filter((tile) => tile.group === group) }))
    .map((group) => ({ ...group, tokens: sum(group.members) }));

  const percent = Math.round((100 * total) / data.budget);
  const fill = find(panel, ".fill", HTMLElement);
  fill.replaceChildren(html("b", "", exact(total)), ` tokens, ${percent}% full`);
  const bars = groups.map(({ group, tokens }) => {
    const bar = html("span", group);
    bar.style.width = `${(100 * tokens) / data.budget}%`;
    bar.title = `${data.groups[group]}: ${exact(tokens)} tokens`;
    return bar;
  });
  find(panel, ".meter", HTMLElement).replaceChildren(...bars);

  const map = find(panel, ".treemap", HTMLElement);
  const whole = { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight };
  const smallest = (SMALLEST_TILE * total) / (whole.width * whole.height);
  const placed = squarify(groups, whole).flatMap(([{ members }, box]) =>
    squarify(mergeBelow(smallest, members), box),
  );
  map.replaceChildren(...placed.map(([tile, box]) => drawTile(tile, box, data.groups[tile.group])));
}

/**
 * @param {number} tokens
 * @param {Tile[]} tiles Of one group.
 * @returns {Tile[]}
 */
function mergeBelow(tokens, tiles) {
  const small = tiles.filter((tile) => tile.tokens < tokens);
  if (small.length < 2) return tiles;
  const rest = {
    group: small[0].group,
    name: `${exact(small.length)} smaller`,
    tokens: sum(small),
  };
  return [...tiles.filter((tile) => tile.tokens >= tokens), rest];
}

/**
 * @param {Tile} tile
 * @param {Box} box
 * @param {string} groupName
 */
function drawTile(tile, { x, y, width, height }, groupName) {
  const { group, name, tokens, seq, whole, speaker, minute } = tile;
  const element = html("div", `tile ${group} ${whole ? "cut" : ""}`);
  element.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
  const lines = Math.floor((height - 6) / LINE_PIXELS);
  if (width > 46 && lines > 0) element.append(html("b", "", rough(tokens)));
  if (width > 64 && lines > 1) {
    // A long path breaks at its slashes.
    const pieces = name.split(/(?<=\/)/).flatMap((piece) => [piece, html("wbr", "")]);
    const label = element.appendChild(html("span", "", ...pieces));
    label.style.webkitLineClamp = `${Math.min(3, lines - 1)}`;
  }
  /** @param {Point} point */
  const describe = (point) => {
    const cost = whole ? `${exact(tokens)}, clipped from ${exact(whole)}` : exact(tokens);
    /** @type {Parameters<typeof showTip>[2]} */
    const rows = [[group, groupName, seq === undefined ? "" : `message ${seq}`]];
    if (speaker) rows.push([null, "From", speaker]);
    if (minute) rows.push([null, "Written", localTime(minute * 60_000)]);
    showTip(point, name, [...rows, [null, "Tokens", cost]]);
  };
  element.onpointermove = element.onpointerup = describe;
  return element;
}

/**
 * Shares a box out by tokens, in rows that keep the shares close to square.
 * @template {{tokens: number}} T
 * @param {T[]} things
 * @param {Box} box
 * @returns {[T, Box][]}
 */
function squarify(things, { x, y, width, height }) {
  const queue = things.filter(({ tokens }) => tokens > 0).sort((a, b) => b.tokens - a.tokens);
  const scale = (width * height) / sum(queue);
  /** @type {[T, Box][]} */
  const placed = [];
  while (queue.length > 0) {
    const upright = width >= height;
    const side = upright ? height : width;
    const row = queue.splice(0, rowLength(queue, side ** 2 / scale));
    const depth = (sum(row) * scale) / side;
    let along = 0;
    for (const thing of row) {
      const length = (thing.tokens * scale) / depth;
      const box = upright
        ? { x, y: y + along, width: depth, height: length }
        : { x: x + along, y, width: length, height: depth };
      placed.push([thing, box]);
      along += length;
    }
    if (upright) [x, width] = [x + depth, width - depth];
    else [y, height] = [y + depth, height - depth];
  }
  return placed;
}

/**
 * How many to take before the row's most oblong share gets worse.
 * @param {{tokens: number}[]} queue The largest first.
 * @param {number} square The tokens that would fill a square on the row's side.
 */
function rowLength(queue, square) {
  let [total, best] = [0, Infinity];
  const worse = queue.findIndex(({ tokens }) => {
    total += tokens;
    const even = total ** 2 / square;
    const before = best;
    best = Math.max(queue[0].tokens / even, even / tokens);
    return best > before;
  });
  return worse < 0 ? queue.length : worse;
}
