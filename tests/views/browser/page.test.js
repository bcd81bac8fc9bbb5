import assert from "node:assert/strict";
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { SAMPLE, creel, inScratch, launch, open } from "./support.js";

const HOSTILE = `</script><img src=x onerror=alert(1)><!-- "'&amp; {script}`;

const browser = await launch();
after(() => browser.close());

const sample = JSON.parse(creel("compare", SAMPLE, "-b", "8k", "--json", "--html", "sample.html"));
const number = (text) => Number(text.match(/[\d,]+/)[0].replaceAll(",", ""));
const chosen = async (page) => number(await page.textContent("#chosen"));

async function openDrawn(name, options) {
  const opened = await open(browser, name, options);
  await opened.page.waitForSelector(".tile");
  return opened;
}

function writeSession(name, entries) {
  const wrap = (entry) => (entry.role ? { type: "message", message: entry } : entry);
  const lines = [{ type: "session" }, ...entries].map((entry) => JSON.stringify(wrap(entry)));
  writeFileSync(inScratch(name), lines.join("\n"));
}

function turn(n, { said = `Look at part ${n}.`, tool = "read", output = "fine" } = {}) {
  const call = { type: "toolCall", id: `c${n}`, name: tool, arguments: { path: `src/m${n}.rs` } };
  return [
    { role: "user", content: said },
    { role: "assistant", content: [call], stopReason: "toolUse" },
    { role: "toolResult", toolCallId: call.id, content: [{ type: "text", text: output }] },
    { role: "assistant", content: [{ type: "text", text: `Done ${n}.` }], stopReason: "stop" },
  ];
}

/** For every request, the sum of the tiles that a lane shows. */
function windowSizes(page, lane) {
  return page.evaluate((index) => {
    const slider = document.querySelector("#request");
    return Array.from({ length: Number(slider.max) + 1 }, (_, request) => {
      slider.value = request;
      slider.dispatchEvent(new Event("input"));
      return Number(document.querySelectorAll(".fill b")[index].textContent.replaceAll(",", ""));
    });
  }, lane);
}

function requestSizes(file, ...args) {
  creel("replay", file, ...args, "--requests", "requests.jsonl");
  const lines = readFileSync(inScratch("requests.jsonl"), "utf8").trim().split("\n");
  return lines.map((line) => JSON.parse(line).tokens);
}

test("the page shows each engine's figures, and fetches nothing", async () => {
  const { page, troubles } = await openDrawn("sample.html");
  assert.deepEqual(await page.locator("h2").allTextContents(), ["legacy", "lossless"]);
  for (const [lane, report] of sample.entries()) {
    const cells = await page.locator("tbody tr").nth(lane).locator("td").allTextContents();
    assert.equal(number(cells[1]), report.peakTokens);
    const marks = await page.locator(".chart .compaction").nth(lane).getAttribute("d");
    assert.equal(marks.split("M").length - 1, report.compactions);
  }
  assert.deepEqual(troubles, []);
});

test("the tiles of every request add up to what was sent", async () => {
  const { page } = await openDrawn("sample.html");
  for (const [lane, { engine }] of sample.entries()) {
    assert.deepEqual(await windowSizes(page, lane), requestSizes(SAMPLE, "-e", engine, "-b", "8k"));
  }
});

test("the strip accounts for all of the history", async () => {
  const { page } = await openDrawn("sample.html");
  const runs = await page.evaluate(
    async () => (await load(document.querySelector("#data").text)).runs,
  );
  const whole = requestSizes(SAMPLE, "-e", "legacy", "-b", "1m");
  for (const { fates } of runs) {
    const shown = whole.map((_, at) => fates.kept[at] + fates.clipped[at] + fates.summarised[at]);
    assert.deepEqual(shown, whole);
    assert.ok(fates.summarised.at(-1) > fates.kept.at(-1));
  }
});

test("the tiles still add up after a reset", async () => {
  const long = turn(2, { said: "A longer request than any before it. ".repeat(9) });
  writeSession("reset.jsonl", [...turn(1), { type: "reset" }, ...long, ...turn(3)]);
  creel("compare", "reset.jsonl", "--html", "reset.html");
  const { page } = await openDrawn("reset.html");
  assert.deepEqual(await windowSizes(page, 1), requestSizes("reset.jsonl", "-e", "lossless"));
  assert.doesNotMatch(await page.locator(".treemap").last().textContent(), /part 1/);
});

test("a click opens a request, the arrow keys step, and a drag zooms", async () => {
  const { page, troubles } = await openDrawn("sample.html");
  const { x, y, width } = await page.locator(".chart").first().boundingBox();
  const { requests } = sample[0];
  assert.equal(await chosen(page), requests);

  await page.mouse.click(x + 41, y + 60);
  assert.equal(await chosen(page), 1);
  assert.match(await page.textContent("#tip"), /^Request 1Tokens sent/);
  await page.locator("#request").press("ArrowRight");
  assert.equal(await chosen(page), 2);

  await page.mouse.move(x + width / 2, y + 60);
  await page.mouse.down();
  await page.mouse.move(x + width + 5, y + 60);
  await page.mouse.up();
  await page.mouse.click(x + 41, y + 60);
  assert.ok(Math.abs((await chosen(page)) / requests - 0.5) < 0.1);
  await page.click("#unzoom");
  await page.mouse.click(x + 41, y + 60);
  assert.equal(await chosen(page), 1);
  assert.deepEqual(troubles, []);
});

test("it is dark on light, or light on dark, and fits a phone", async () => {
  for (const colorScheme of ["light", "dark"]) {
    const viewport = { width: 375, height: 700 };
    const { page } = await openDrawn("sample.html", { colorScheme, viewport });
    const [ink, paper, width] = await page.evaluate(() => {
      const { color, backgroundColor } = getComputedStyle(document.body);
      return [color, backgroundColor, document.documentElement.scrollWidth];
    });
    const red = (colour) => Number(colour.match(/\d+/)[0]);
    assert.ok((red(paper) - red(ink)) * (colorScheme === "light" ? 1 : -1) > 180);
    assert.equal(width, viewport.width);
  }
});

test("hostile text is shown as text", async () => {
  const name = `<img src=x onerror=alert(2)>{data}.jsonl`;
  const messages = turn(1, { said: HOSTILE, tool: "<b>bold</b>" });
  Object.assign(messages[0], { senderName: "<b>Ines</b>", timestamp: Date.UTC(2026, 5, 15, 12) });
  writeSession(name, messages);
  creel("replay", name, "--html", "hostile.html");
  const { page, troubles } = await openDrawn("hostile.html");
  assert.equal(await page.textContent("h1 bdi"), name);
  assert.equal(await page.textContent(".tile.user span"), HOSTILE);
  await page.hover(".tile.user");
  assert.match(await page.textContent("#tip"), /From<b>Ines<\/b>WrittenJun 1\d, 2026/);
  await page.hover(".tile.results");
  assert.equal(await page.textContent("#tip b"), "<b>bold</b> src/m1.rs");
  assert.equal(await page.locator("img, .tile span :not(wbr), #tip b *").count(), 0);
  assert.deepEqual(troubles, []);
});

test("a conversation without a reply gives a page without charts", async () => {
  writeSession("unanswered.jsonl", turn(1).slice(0, 1));
  creel("compare", "unanswered.jsonl", "--html", "unanswered.html");
  const { page, troubles } = await open(browser, "unanswered.html");
  await page.evaluate(() => load(document.querySelector("#data").text));
  assert.match(await page.textContent(".facts"), /^0 requests/);
  assert.equal(await page.locator(".lane").count(), 0);
  assert.deepEqual(troubles, []);
});

test("at 100,000 messages the file is small and the drawing follows the screen", async () => {
  const output = (n) => `line ${n * 7919} of the output\n`.repeat(1 + ((n * n) % 41));
  const turns = Array.from({ length: 25_000 }, (_, n) => turn(n, { output: output(n) }));
  writeSession("long.jsonl", turns.flat());
  creel("replay", "long.jsonl", "-e", "legacy", "-b", "16k", "--html", "long.html");
  assert.ok(statSync(inScratch("long.html")).size < 2 << 20);

  const { page, troubles } = await openDrawn("long.html");
  assert.equal(await chosen(page), 50_000);
  await page.locator(".chart").click();
  assert.ok(Math.abs((await chosen(page)) - 25_000) < 2_500);
  assert.ok(
    (await page.evaluate(() => document.body.querySelector("main").innerHTML.length)) < 1e6,
  );
  assert.deepEqual(troubles, []);
});

test("the map is well-formed, and each tile's area is its tokens", async () => {
  mkdirSync(inScratch("agent/skills/one"), { recursive: true });
  const skill = `---\nname: ${JSON.stringify(HOSTILE)}\ndescription: Does it.\n---`;
  writeFileSync(inScratch("agent/skills/one/SKILL.md"), skill);
  const terms = [SAMPLE, "-e", "lossless", "-b", "16k", "-w", "agent"];
  creel("context", "map", ...terms, "--out", "map.svg");
  const { tokens } = JSON.parse(creel("context", "json", ...terms));

  const { page, troubles } = await open(browser, "map.svg");
  const tiles = await page.locator(".tile").evaluateAll((all) =>
    all.map((tile) => ({
      title: tile.querySelector("title").textContent,
      area: tile.width.baseVal.value * tile.height.baseVal.value,
    })),
  );
  const whole = tiles.reduce((sum, { area }) => sum + area, 0);
  for (const { title, area } of tiles) {
    const own = number(title.match(/[\d,]+ tokens$/)[0]);
    assert.ok(Math.abs((area / whole) * tokens - own) < 0.5, title);
  }
  assert.ok(tiles.some(({ title }) => title.startsWith(HOSTILE)));
  assert.equal(await page.locator("parsererror").count(), 0);
  assert.deepEqual(troubles, []);
});
