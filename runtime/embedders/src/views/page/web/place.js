// The chosen request and the zoom, kept in the address so that a reload or a link returns to them.
// The address counts requests from 1, as the page does.

/**
 * Anything in the address that is missing or out of range gets its default.
 * @param {Span} all
 * @returns {{view: Span, chosen: number}}
 */
function readPlace(all) {
  const fields = new URLSearchParams(location.hash.slice(1));
  /** @type {(name: string, otherwise: number) => number} */
  const read = (name, otherwise) => {
    const request = Number(fields.get(name)) - 1;
    return Number.isInteger(request) && contains(all, request) ? request : otherwise;
  };
  const view = { start: read("from", 0), end: read("to", all.end - 1) + 1 };
  return { view: view.start < view.end ? view : all, chosen: read("request", all.end - 1) };
}

/**
 * Browsers limit how often an address may change, so this is called only as a gesture ends.
 * @param {{all: Span, view: Span, chosen: number}} place
 */
function writePlace({ all, view, chosen }) {
  const zoom = size(view) < size(all) ? `&from=${view.start + 1}&to=${view.end}` : "";
  history.replaceState(null, "", `#request=${chosen + 1}${zoom}`);
}
