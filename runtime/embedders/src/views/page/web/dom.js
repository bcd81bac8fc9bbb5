// Making elements. Text only ever enters the page as a text node.

/**
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
function find(parent, selector, type) {
  const element = parent.querySelector(selector);
  if (element instanceof type) return element;
  throw new Error(`the page has no ${selector}`);
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function html(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string[]} text
 */
function svg(tag, attributes, ...text) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...text);
  return element;
}

/** @param {string} className */
const swatch = (className) => html("i", `swatch ${className}`);

const exact = new Intl.NumberFormat("en").format;
const localTime = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" }).format;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} value */
const rough = (value) => compact.format(value).replace("K", "k");

/** @param {{tokens: number}[]} things */
const sum = (things) => things.reduce((total, { tokens }) => total + tokens, 0);

/** @typedef {{clientX: number, clientY: number}} Point */

const tip = find(document, "#tip", HTMLElement);

/**
 * @param {Point} point
 * @param {string} title
 * @param {[colour: string | null, label: string, value: string][]} rows
 */
function showTip({ clientX, clientY }, title, rows) {
  const lines = rows.map(([colour, label, value]) =>
    html("div", "", html("span", "", colour ? swatch(colour) : "", label), value),
  );
  tip.replaceChildren(html("b", "", title), ...lines);
  tip.hidden = false;
  /** @type {(at: number, size: number, room: number) => number} */
  const beside = (at, size, room) => Math.max(8, at + 24 + size < room ? at + 14 : at - 14 - size);
  const left = beside(clientX, tip.offsetWidth, innerWidth);
  tip.style.translate = `${left}px ${beside(clientY, tip.offsetHeight, innerHeight)}px`;
}

function hideTip() {
  tip.hidden = true;
}

/**
 * A finger leaves as soon as it has tapped, so its tip stays until the next touch or scroll.
 * @param {PointerEvent} pointer
 */
function leaveTip({ pointerType }) {
  if (pointerType !== "touch") hideTip();
}

addEventListener("pointerdown", hideTip, { capture: true });
addEventListener("scroll", hideTip);
