// Ties the charts, the treemaps and the controls to one chosen request and one zoom.

/** A pointer that moved fewer pixels clicked, and did not drag. */
const DRAG_PIXELS = 6;
/** @type {Record<string, number | undefined>} */
const STEPS = { ArrowLeft: -1, ArrowRight: 1 };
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
    this.slider.oninput = () => this.choose(this.slider.valueAsNumber);
    this.slider.onchange = () => writePlace(this);
    this.unzoom = find(document, "#unzoom", HTMLButtonElement);
    this.unzoom.onclick = () => {
      this.zoom(this.all);
      writePlace(this);
    };
    addEventListener("keydown", (key) => this.step(key));
    addEventListener("keyup", ({ key }) => key in STEPS && writePlace(this));
    addEventListener("resize", () => this.zoom(this.view));
    addEventListener("hashchange", () => this.restore());
  }

  /** Shows the place that the address names. */
  restore() {
    const { view, chosen } = readPlace(this.all);
    this.zoom(view, chosen);
  }

  /**
   * An arrow key steps wherever the focus is. At the edge of a zoom it moves the zoom along.
   * @param {KeyboardEvent} event
   */
  step(event) {
    const step = STEPS[event.key];
    if (!step || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const request = clamp(this.all, this.chosen + step);
    if (contains(this.view, request)) this.choose(request);
    else this.zoom({ start: this.view.start + step, end: this.view.end + step }, request);
  }

  /**
   * @param {Run} run
   * @param {number} index
   */
  addLane(run, index) {
    const template = find(document, "#lane", HTMLTemplateElement).content;
    const lane = find(document.importNode(template, true), ".lane", HTMLElement);
    find(document, "#lanes", HTMLElement).append(lane);
    for (const name of lane.querySelectorAll("h2, .engine")) name.textContent = run.engine;
    const chart = find(lane, ".chart", SVGSVGElement);
    this.follow(chart, run, (pointer) => this.charts[index].requestAt(pointer));
    const panel = find(lane, ".window", HTMLElement);
    find(panel, ".treemap", HTMLElement).onpointerleave = leaveTip;
    for (const link of document.querySelectorAll(".found")[index].querySelectorAll("a")) {
      link.onclick = () => lane.scrollIntoView();
    }
    return { run, chart, panel };
  }

  /**
   * @param {SVGSVGElement} chart
   * @param {Run} run
   * @param {(point: Point) => number} requestAt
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
      if (size(span) > 1) {
        this.zoom(span);
      } else {
        this.choose(span.start);
        describe(pointer, run, span.start);
      }
      writePlace(this);
    };
    chart.onpointerleave = (pointer) => {
      pressed = null;
      for (const each of this.charts) each.highlight(null);
      leaveTip(pointer);
    };
  }

  /** @param {Span} view */
  zoom(view, request = this.chosen) {
    this.view = view;
    this.unzoom.hidden = size(view) === size(this.all);
    this.slider.min = `${view.start}`;
    this.slider.max = `${view.end - 1}`;
    const scale = scaleOf(this.data, view);
    this.charts = this.lanes.map(({ chart, run }) => new Chart(chart, run, view, scale));
    this.choose(clamp(view, request));
  }

  /** @param {number} request */
  choose(request) {
    this.chosen = request;
    this.slider.valueAsNumber = request;
    const label = `${exact(request + 1)} of ${exact(this.all.end)}`;
    this.slider.ariaValueText = label;
    find(document, "#chosen", HTMLElement).textContent = label;
    // What the pointer showed was about another request.
    hideTip();
    for (const chart of this.charts) {
      chart.highlight(null);
      chart.choose(request);
    }
    for (const { panel, run } of this.lanes) {
      drawWindow(panel, this.data, tilesAt(this.data, run, request));
    }
  }
}

/**
 * @param {Point} pointer
 * @param {Run} run
 * @param {number} request
 */
function describe(pointer, run, request) {
  /** @type {Parameters<typeof showTip>[2]} */
  const rows = [
    [null, "Tokens sent", exact(run.tokens[request])],
    [null, "The history, at full size:", ""],
  ];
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
    const items = entries.map(([colour, label, meaning]) =>
      html("li", "", swatch(colour), html("b", "", label), meaning ? `: ${meaning}` : ""),
    );
    find(document, selector, HTMLElement).replaceChildren(...items);
  };
  const others = runs.flatMap((run) => run.fixed.concat(run.others));
  const used = new Set([...messages.group, ...others.map(({ group }) => group)]);
  fill("#fates", [...FATES, ["compaction", "Compaction", "the history was shrunk"]]);
  fill(
    "#groups",
    Object.entries(groups).filter(([group]) => used.has(group)),
  );
}

load(find(document, "#data", HTMLScriptElement).text).then((data) => {
  if (!data.runs[0]?.tokens.length) return;
  for (const part of ["#picker", "#legends"]) find(document, part, HTMLElement).hidden = false;
  drawLegends(data);
  new Explorer(data).restore();
});
