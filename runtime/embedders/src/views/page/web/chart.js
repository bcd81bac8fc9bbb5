// One engine over time: the tokens of each request, and below them what became of the history.
// There is at most one column for each pixel, so a long replay makes the drawing no larger.

/**
 * @typedef {{start: number, end: number}} Span The requests from `start` up to, not including, `end`.
 * @typedef {{budget: number, tokens: number, history: number}} Scale Shared by all engines.
 * @typedef {{top: number, bottom: number}} Plot
 */

const GUTTER = 40;
const TOKENS_PLOT = { top: 30, bottom: 124 };
const HISTORY_PLOT = { top: 156, bottom: 244 };
const CHART_HEIGHT = 266;
/** A pointer this close to a compaction's marker means that marker. */
const MARKER_REACH = 10;

/** @type {(span: Span) => number} */
const size = ({ start, end }) => end - start;
/** @type {(span: Span, request: number) => boolean} */
const contains = ({ start, end }, request) => start <= request && request < end;
/** @type {(span: Span, request: number) => number} */
const clamp = ({ start, end }, request) => Math.max(start, Math.min(end - 1, request));

class Chart {
  /**
   * Draws the chart.
   * @param {SVGSVGElement} element
   * @param {Run} run
   * @param {Span} view
   * @param {Scale} scale
   */
  constructor(element, run, view, scale) {
    this.element = element;
    this.view = view;
    this.compactions = run.compactions.filter((request) => contains(view, request));
    this.right = element.clientWidth - 1;
    const requests = size(view);
    const count = Math.max(1, Math.min(requests, this.right - GUTTER));
    /** @param {number} column */
    const edge = (column) => view.start + Math.floor((column * requests) / count);
    this.columns = Array.from({ length: count }, (_, at) => ({
      start: edge(at),
      end: edge(at + 1),
    }));
    this.hover = svg("path", { class: "hover" });
    this.cursor = svg("path", { class: "cursor" });

    element.setAttribute("height", `${CHART_HEIGHT}`);
    element.replaceChildren(
      ...this.tokens(run, scale),
      ...this.history(run, scale),
      ...this.axis(),
      this.hover,
      this.cursor,
    );
  }

  /**
   * Where a request's share of the width begins.
   * @param {number} request
   */
  x(request) {
    const { start, end } = this.view;
    return GUTTER + ((request - start) / (end - start)) * (this.right - GUTTER);
  }

  /**
   * A marker may be wider than many requests, so it takes every pointer near it.
   * @param {Point} point
   */
  requestAt({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    const x = clientX - left;
    /** @param {number} request */
    const distance = (request) => Math.abs(this.x(request + 0.5) - x);
    const marked = clientY - top < TOKENS_PLOT.top + MARKER_REACH / 2 ? this.compactions : [];
    const near = marked.filter((request) => distance(request) <= MARKER_REACH);
    const along = (x - GUTTER) / (this.right - GUTTER);
    const under = clamp(this.view, this.view.start + Math.floor(along * size(this.view)));
    return near.sort((a, b) => distance(a) - distance(b))[0] ?? under;
  }

  /** @param {number} request */
  choose(request) {
    const x = this.x(request + 0.5);
    const lines = [TOKENS_PLOT, HISTORY_PLOT].map(({ top, bottom }) => `M${x},${top}V${bottom}`);
    const foot = `M${x},${HISTORY_PLOT.bottom}l3,4h-6Z`;
    this.cursor.setAttribute("d", contains(this.view, request) ? lines.join("") + foot : "");
  }

  /** @param {Span | null} span */
  highlight(span) {
    /** @type {(span: Span, plot: Plot) => string} */
    const band = ({ start, end }, { top, bottom }) =>
      `M${this.x(start)},${top}h${Math.max(1.5, this.x(end) - this.x(start))}V${bottom}H${this.x(start)}Z`;
    this.hover.setAttribute("d", span ? band(span, TOKENS_PLOT) + band(span, HISTORY_PLOT) : "");
  }

  /**
   * @param {Run} run
   * @param {Scale} scale
   */
  tokens(run, scale) {
    const { top, bottom } = TOKENS_PLOT;
    /** @param {number} tokens */
    const y = (tokens) => bottom - (tokens / scale.tokens) * (bottom - top);
    const gathered = this.columns.map(({ start, end }) => run.tokens.slice(start, end));
    const highs = gathered.map((tokens) => y(Math.max(...tokens)));
    const lows = gathered.map((tokens) => y(Math.min(...tokens)));
    const marks = new Set(this.compactions.map((request) => Math.round(this.x(request + 0.5))));
    const atBudget = scale.tokens === scale.budget;
    return [
      svg("text", { x: GUTTER, y: top - 17 }, "Tokens in the request"),
      svg("text", { x: this.right, y: top - 17, class: "end" }, `Budget ${exact(scale.budget)}`),
      svg("path", {
        class: "area",
        d: this.band(
          highs,
          highs.map(() => bottom),
        ),
      }),
      ...[0, scale.tokens / 2].flatMap((tokens) => this.rule(y(tokens), tokens, "grid")),
      ...this.rule(top, scale.tokens, atBudget ? "budget" : "grid"),
      svg("path", { class: "line", d: this.band(highs, lows) }),
      svg("path", {
        class: "compaction",
        d: [...marks].map((x) => `M${x},${top - 2}l4,-7h-8Z`).join(""),
      }),
    ];
  }

  /**
   * The scale is the square root, so that what is kept stays visible under a long history.
   * @param {Run} run
   * @param {Scale} scale
   */
  history(run, scale) {
    const { top, bottom } = HISTORY_PLOT;
    /** @param {number} tokens */
    const y = (tokens) => bottom - Math.sqrt(tokens / scale.history) * (bottom - top);
    let below = this.columns.map(() => 0);
    const layers = FATES.flatMap(([fate]) => {
      const floor = below.map(y);
      below = this.columns.map(
        ({ start, end }, at) => below[at] + mean(run.fates[fate].slice(start, end)),
      );
      const d = this.band(below.map(y), floor);
      const layer = svg("path", { class: `fate ${fate}`, d });
      return fate === "clipped" ? [layer, svg("path", { class: "hatch", d })] : [layer];
    });
    const levels = [0, 1 / 4, 1].map((share) => share * scale.history);
    return [
      svg("text", { x: GUTTER, y: top - 8 }, "History, in tokens"),
      svg("text", { x: this.right, y: top - 8, class: "end" }, "Square-root scale"),
      ...layers,
      ...levels.flatMap((tokens) => this.rule(y(tokens), tokens, "grid")),
    ];
  }

  /** Requests are numbered from 1 for people. */
  axis() {
    const { start, end } = this.view;
    const step = roundUp(((end - start) * 70) / (this.right - GUTTER), [1, 2, 5, 10]);
    const labels = [];
    for (let number = Math.ceil((start + 1) / step) * step; number <= end; number += step) {
      const x = this.x(number - 0.5);
      const anchor = x > this.right - 20 ? "end" : "middle";
      labels.push(svg("text", { x, y: CHART_HEIGHT - 4, class: anchor }, exact(number)));
    }
    return labels;
  }

  /**
   * @param {number} y
   * @param {number} tokens
   * @param {string} className
   */
  rule(y, tokens, className) {
    return [
      svg("path", { class: className, d: `M${GUTTER},${y}H${this.right}` }),
      svg("text", { x: GUTTER - 7, y: y + 4, class: "end" }, rough(tokens)),
    ];
  }

  /**
   * The outline between two heights of each column.
   * @param {number[]} upper
   * @param {number[]} lower
   */
  band(upper, lower) {
    /** @param {number[]} heights */
    const points = (heights) =>
      this.columns.flatMap(({ start, end }, at) =>
        [start, end].map((edge) => `${this.x(edge).toFixed(1)},${heights[at].toFixed(1)}`),
      );
    return `M${[...points(upper), ...points(lower).reverse()].join(" ")}Z`;
  }
}

/** @param {number[]} values */
function mean(values) {
  return values.reduce((total, value) => total + value, 0) / values.length;
}

/**
 * The next of these multiples of a power of ten, and at least 1.
 * @param {number} value
 * @param {number[]} multiples Ascending, up to 10.
 */
function roundUp(value, multiples) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, value)));
  return power * (multiples.find((multiple) => multiple * power >= value) ?? 10);
}
