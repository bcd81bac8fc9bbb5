// Ties the charts, the treemaps and the controls to one chosen request and one zoom.

/** A pointer that moved fewer pixels clicked, and did not drag. */
const DRAG_PIXELS = 6;
const ROUND_HEIGHTS = [1, 1.2, 1.6, 2, 2.4, 3, 4, 5, 6, 8, 10];

class Explorer {
  /** @param {Data} data With at least one request. */
  constructor(data) {
    this.data = data;
    this.all = { start: 0, end: data.runs[0].tokens.length };
    this.view = this.all;
    this.chosen = this.all.end - 1;
    /** @type {Chart[]} */
    this.charts = [];
    this.lanes = data.runs.map((run, index) => this.addLane(run, index));

    this.slider = find(document, "#request", HTMLInputElement);
    this.slider.max = `${this.all.end - 1}`;
    this.slider.oninput = () => this.choose(this.slider.valueAsNumber);
    this.unzoom = find(document, "#unzoom", HTMLButtonElement);
    this.unzoom.onclick = () => this.zoom(this.all);
  }

  /**
   * @param {Run} run
   * @param {number} index
   */
  addLane(run, index) {
    const template = find(document, "#lane", HTMLTemplateElement).content;
    const lane = find(document.importNode(template, true), ".lane", HTMLElement);
    find(document, "#lanes", HTMLElement).append(lane);
    find(lane, "h2", HTMLElement).textContent = run.engine;
    const chart = find(lane, ".chart", SVGSVGElement);
    this.follow(chart, run, (pointer) => this.charts[index].requestAt(pointer));
    const panel = find(lane, ".window", HTMLElement);
    find(panel, ".treemap", HTMLElement).onpointerleave = hideTip;
    return { run, chart, panel };
  }

  /**
   * @param {SVGSVGElement} chart
   * @param {Run} run
   * @param {(pointer: MouseEvent) => number} requestAt
   */
  follow(chart, run, requestAt) {
    /** @type {PointerEvent | null} */
    let pressed = null;
    /** @param {PointerEvent} pointer */
    const swept = (pointer) => {
      const from =
        pressed && Math.abs(pointer.clientX - pressed.clientX) >= DRAG_PIXELS ? pressed : pointer;
      const ends = [from, pointer].map(requestAt);
      return { start: Math.min(...ends), end: Math.max(...ends) + 1 };
    };
    chart.onpointerdown = (pointer) => {
      if (pointer.button !== 0) return;
      pressed = pointer;
      chart.setPointerCapture(pointer.pointerId);
    };
    chart.onpointermove = (pointer) => {
      for (const each of this.charts) each.highlight(swept(pointer));
      describe(pointer, run, requestAt(pointer));
    };
    chart.onpointerup = (pointer) => {
      if (!pressed) return;
      const span = swept(pointer);
      pressed = null;
      if (span.end - span.start > 1) this.zoom(span);
      else this.choose(span.start);
    };
    chart.onpointerleave = () => {
      pressed = null;
      for (const each of this.charts) each.highlight(null);
      hideTip();
    };
  }

  /** @param {Span} view */
  zoom(view) {
    this.view = view;
    this.unzoom.hidden = view === this.all;
    const scale = scaleOf(this.data, view);
    this.charts = this.lanes.map(({ chart, run }) => new Chart(chart, run, view, scale));
    this.choose(Math.max(view.start, Math.min(view.end - 1, this.chosen)));
  }

  /** @param {number} request */
  choose(request) {
    this.chosen = request;
    this.slider.valueAsNumber = request;
    const label = `${exact(request + 1)} of ${exact(this.all.end)}`;
    this.slider.ariaValueText = label;
    find(document, "#chosen", HTMLElement).textContent = label;
    for (const chart of this.charts) chart.choose(request);
    for (const { panel, run } of this.lanes) {
      drawWindow(panel, this.data, tilesAt(this.data, run, request));
    }
  }
}

/**
 * @param {MouseEvent} pointer
 * @param {Run} run
 * @param {number} request
 */
function describe(pointer, run, request) {
  /** @type {Parameters<typeof showTip>[2]} */
  const rows = [[null, "Tokens sent", exact(run.tokens[request])]];
  for (const [fate, label] of FATES) rows.push([fate, label, exact(run.fates[fate][request])]);
  if (run.compactions.includes(request)) rows.push(["compaction", "Compacted first", ""]);
  showTip(pointer, `Request ${exact(request + 1)}`, rows);
}

/**
 * @param {Data} data
 * @param {Span} view
 * @returns {Scale}
 */
function scaleOf({ budget, runs }, { start, end }) {
  let [tokens, history] = [1, 1];
  for (const run of runs) {
    for (let request = start; request < end; request++) {
      tokens = Math.max(tokens, run.tokens[request]);
      history = Math.max(
        history,
        FATES.reduce((all, [fate]) => all + run.fates[fate][request], 0),
      );
    }
  }
  return {
    budget,
    tokens: tokens > budget / 2 ? budget : roundUp(tokens, ROUND_HEIGHTS),
    history: roundUp(history, ROUND_HEIGHTS),
  };
}

/** @param {Data} data */
function drawLegends({ groups, messages, runs }) {
  /** @type {(selector: string, entries: string[][]) => void} */
  const fill = (selector, entries) => {
    const items = entries.map(([colour, label]) => html("li", "", swatch(colour), label));
    find(document, selector, HTMLElement).replaceChildren(...items);
  };
  const others = runs.flatMap((run) => run.fixed.concat(run.others));
  const used = new Set([...messages.group, ...others.map(({ group }) => group)]);
  fill("#fates", [...FATES, ["compaction", "Compaction"]]);
  fill(
    "#groups",
    Object.entries(groups).filter(([group]) => used.has(group)),
  );
}

load(find(document, "#data", HTMLScriptElement).text).then((data) => {
  if (!data.runs[0]?.tokens.length) return;
  for (const part of ["#controls", "#legends"]) find(document, part, HTMLElement).hidden = false;
  drawLegends(data);
  const explorer = new Explorer(data);
  explorer.zoom(explorer.all);
  addEventListener("resize", () => explorer.zoom(explorer.view));
});
