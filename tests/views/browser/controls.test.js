// Moving about the page, by mouse, keyboard and touch.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { chosen, creel, launch, openDrawn, turn, writeSession } from "./support.js";

const REQUESTS = 600;
const PHONE = { viewport: { width: 390, height: 800 }, hasTouch: true, isMobile: true };

const browser = await launch();
after(() => browser.close());

// There are so many requests that a compaction's marker is wider than several of them.
const output = "a line of the output\n".repeat(30);
const turns = Array.from({ length: REQUESTS / 2 }, (_, n) => turn(n, { output }));
writeSession("talk.jsonl", turns.flat());
creel("compare", "talk.jsonl", "-b", "16k", "--html", "talk.html");

/** The page, and the middle and the end of its first chart's plot. */
async function openChart(options) {
  const { page, troubles } = await openDrawn(browser, "talk.html", options);
  const chart = page.locator(".chart").first();
  await chart.evaluate((element) => element.scrollIntoView({ block: "center" }));
  const { x, y, width } = await chart.boundingBox();
  const [left, right] = [x + 40, x + width];
  return { page, troubles, chart, middle: (left + right) / 2, right, y: y + 60 };
}

async function zoomToSecondHalf({ page, middle, right, y }) {
  await page.mouse.move(middle, y);
  await page.mouse.down();
  await page.mouse.move(right + 5, y);
  await page.mouse.up();
}

const sliderRange = (page) =>
  page.locator("#request").evaluate(({ min, max }) => [Number(min) + 1, Number(max) + 1]);

test("a click opens a request, and the arrow keys step from it and put its tip away", async () => {
  const { page, troubles, middle, y } = await openChart();
  assert.equal(await chosen(page), REQUESTS);
  await page.mouse.click(middle, y);
  const clicked = await chosen(page);
  assert.ok(Math.abs(clicked - REQUESTS / 2) < 3);
  assert.match(await page.innerText("#tip"), new RegExp(`^Request ${clicked}\nTokens sent`));

  await page.keyboard.press("ArrowRight");
  assert.equal(await chosen(page), clicked + 1);
  assert.ok(await page.isHidden("#tip"));
  await page.locator("#request").press("ArrowLeft");
  assert.equal(await chosen(page), clicked);
  assert.deepEqual(troubles, []);
});

test("a click anywhere on a marker opens the request that compacted", async () => {
  const { page, chart, y } = await openChart();
  const { x } = await chart.boundingBox();
  const outline = await chart.locator(".compaction").getAttribute("d");
  const tips = [...outline.matchAll(/M(\d+)/g)].map(([, at]) => x + Number(at));
  assert.ok(tips.length > 2);
  for (const tip of tips) {
    for (const aside of [-3, 0, 3]) {
      await page.mouse.click(tip + aside, y - 37);
      const expected = new RegExp(`^Request ${await chosen(page)}Tokens.*Compacted first`);
      assert.match(await page.textContent("#tip"), expected);
    }
  }
});

test("the slider follows the zoom, and a step past its edge moves the zoom", async () => {
  const opened = await openChart();
  const { page } = opened;
  await zoomToSecondHalf(opened);
  const [first, last] = await sliderRange(page);
  assert.ok(Math.abs(first - REQUESTS / 2) < 3 && last === REQUESTS);

  await page.locator("#request").press("Home");
  assert.equal(await chosen(page), first);
  await page.keyboard.press("ArrowLeft");
  assert.equal(await chosen(page), first - 1);
  assert.deepEqual(await sliderRange(page), [first - 1, last - 1]);
  await page.click("#unzoom");
  assert.deepEqual(await sliderRange(page), [1, REQUESTS]);
});

test("a reload keeps the request and the zoom, and a bad address is ignored", async () => {
  const opened = await openChart();
  const { page, middle, y } = opened;
  const place = async () => [await chosen(page), ...(await sliderRange(page))];
  const reload = async () => {
    await page.reload();
    await page.waitForSelector(".tile");
  };
  await zoomToSecondHalf(opened);
  await page.mouse.click(middle, y);
  await page.keyboard.press("ArrowRight");
  const before = await place();
  await reload();
  assert.deepEqual(await place(), before);

  for (const bad of ["#request=0&from=9&to=3", "#request=1e9&from=x&to=2.5"]) {
    await page.evaluate((hash) => history.replaceState(null, "", hash), bad);
    await reload();
    assert.deepEqual(await place(), [REQUESTS, 1, REQUESTS]);
  }
});

test("on a phone, a tap shows a tile's message or a chart's request", async () => {
  const { page, troubles, middle, y } = await openChart(PHONE);
  await page.locator(".tile.results").first().tap();
  assert.match(await page.innerText("#tip"), /^read src\/m\d+\.rs\nTool results\nmessage \d+/);
  const tip = await page.locator("#tip").boundingBox();
  assert.ok(tip.x > 0 && tip.x + tip.width < PHONE.viewport.width);

  await page.touchscreen.tap(middle, y);
  assert.ok(await page.isVisible("#tip"));
  assert.equal(await page.textContent("#tip b"), `Request ${await chosen(page)}`);
  await page.locator(".lane h2").first().tap();
  assert.ok(await page.isHidden("#tip"));
  assert.deepEqual(troubles, []);
});

test("on a phone, every figure is on the screen beside its engine's name", async () => {
  const { page } = await openChart(PHONE);
  const rows = await page.locator(".card tr").all();
  assert.equal(rows.length, 16);
  for (const row of rows) {
    assert.match(await row.textContent(), /^(legacy|lossless)[\d-]/);
    const { x, width } = await row.boundingBox();
    assert.ok(x >= 0 && x + width <= PHONE.viewport.width);
  }
});

test("on a phone, only the slider stays over the page, and a treemap names its engine", async () => {
  const { page } = await openChart(PHONE);
  await page.locator("footer").scrollIntoViewIfNeeded();
  const { y, height } = await page.locator("#picker").boundingBox();
  assert.ok(y === 0 && height < 60);
  assert.match(await page.locator(".window").last().innerText(), /^lossless\s+[\d,]+ tokens/);
});
