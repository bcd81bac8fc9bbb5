import assert from "node:assert/strict";
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import {
  SAMPLE,
  chosen,
  creel,
  inScratch,
  launch,
  number,
  open,
  openDrawn,
  turn,
  writeSession,
} from "./support.js";

const HOSTILE = `</script><img src=x onerror=alert(1)><!-- "'&amp; {script}`;

const browser = await launch();
after(() => browser.close());

const sample = JSON.parse(creel("compare", SAMPLE, "-b", "8k", "--json", "--html", "sample.html"));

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

const runsOf = (page) =>
  page.evaluate(async () => (await load(document.querySelector("#data").text)).runs);

function requestSizes(file, ...args) {
  creel("replay", file, ...args, "--requests", "requests.jsonl");
  const lines = readFileSync(inScratch("requests.jsonl"), "utf8").trim().split("\n");
  return lines.map((line) => JSON.parse(line).tokens);
}

test("the page shows each engine's figures, and fetches nothing", async () => {
  const { page, troubles } = await openDrawn(browser, "sample.html");
  assert.deepEqual(await page.locator(".lane h2").allTextContents(), ["legacy", "lossless"]);
  for (const [lane, report] of sample.entries()) {
    const peak = page.locator(".card", { hasText: /^peak/ }).locator(".value").nth(lane);
    assert.equal(number(await peak.textContent()), report.peakTokens);
    const marks = await page.locator(".chart .compaction").nth(lane).getAttribute("d");
    assert.equal(marks.split("M").length - 1, report.compactions);
  }
  assert.deepEqual(troubles, []);
});

test("the tiles of every request add up to what was sent", async () => {
  const { page } = await openDrawn(browser, "sample.html");
  for (const [lane, { engine }] of sample.entries()) {
    assert.deepEqual(await windowSizes(page, lane), requestSizes(SAMPLE, "-e", engine, "-b", "8k"));
  }
});

test("the strip accounts for all of the history", async () => {
  const { page } = await openDrawn(browser, "sample.html");
  const whole = requestSizes(SAMPLE, "-e", "legacy", "-b", "1m");
  for (const { fates } of await runsOf(page)) {
    const shown = whole.map((_, at) => fates.kept[at] + fates.clipped[at] + fates.summarised[at]);
    assert.deepEqual(shown, whole);
    assert.ok(fates.summarised.at(-1) > fates.kept.at(-1));
  }
});

test("the tiles still add up after a reset", async () => {
  const long = turn(2, { said: "A longer request than any before it. ".repeat(9) });
  writeSession("reset.jsonl", [...turn(1), { type: "reset" }, ...long, ...turn(3)]);
  creel("compare", "reset.jsonl", "--html", "reset.html");
  const { page } = await openDrawn(browser, "reset.html");
  assert.deepEqual(await windowSizes(page, 1), requestSizes("reset.jsonl", "-e", "lossless"));
  assert.doesNotMatch(await page.locator(".treemap").last().textContent(), /part 1/);
});

test("the bill and blind edits come first, and each figure is explained in its card", async () => {
  const { page } = await openDrawn(browser, "sample.html");
  const names = await page.locator(".card h2").allTextContents();
  const meanings = await page.locator(".card > p").allTextContents();
  assert.deepEqual(names.slice(0, 2), ["bill/request", "blind edits"]);
  assert.equal(meanings.filter((meaning) => meaning.endsWith(".")).length, names.length);
  assert.match(await page.textContent("#fates"), /^Kept: .+Clipped: .+Compaction: .+/);

  const prices = [...meanings[0].matchAll(/× (\d+(?:\.\d+)?)/g)].map(([, price]) => Number(price));
  for (const report of sample) {
    const cached = report.promptTokens * report.cacheShare;
    const summariser = [report.summarizerInputTokens, report.summarizerOutputTokens];
    const amounts = [cached, report.promptTokens - cached, ...summariser];
    const bill = amounts.reduce((sum, amount, at) => sum + amount * prices[at], 0);
    assert.ok(Math.abs(bill - report.bill) < 1, "the page's formula gives the bill");
  }
});

test("a click on the findings says what they are and whose fault, and leads to them", async () => {
  const [asked, call, , reply] = turn(2);
  writeSession("holed.jsonl", [...turn(1), asked, call, reply, ...turn(3)]);
  creel("compare", "holed.jsonl", "--html", "holed.html");
  const { page, troubles } = await openDrawn(browser, "holed.html");
  await page.getByText("1 finding, none its fault").last().click();
  assert.match(
    await page.locator(".found").last().innerText(),
    /1 × unanswered-call: the transcript's fault\nA call had no result.*\nmessage 5, request 4/,
  );
  await page.getByRole("link", { name: "request 4" }).click();
  await page.getByText("4 of 6").waitFor();
  assert.match(await page.locator(".treemap").last().textContent(), /part 2/);
  assert.deepEqual(troubles, []);
});

test("a tile of several results is named after the largest", async () => {
  const outputs = { "small.rs": "ok", "large.rs": "a long line\n".repeat(200), "tiny.rs": "ok" };
  const files = Object.entries(outputs);
  const calls = files.map(([path]) => ({
    type: "tool_use",
    id: path,
    name: "read",
    input: { path },
  }));
  const results = files.map(([id, content]) => ({ type: "tool_result", tool_use_id: id, content }));
  const messages = [
    { role: "user", content: "Read them." },
    { role: "assistant", content: calls },
    { role: "user", content: results },
    { role: "assistant", content: "Done." },
  ];
  writeFileSync(inScratch("several.json"), JSON.stringify(messages));
  creel("replay", "several.json", "--html", "several.html");
  const { page } = await openDrawn(browser, "several.html");
  assert.equal(await page.textContent(".tile.results span"), "largest of 3: read large.rs");
});

test("no more is kept than was sent, though thinking is taken out of kept messages", async () => {
  const thinking = {
    type: "thinking",
    thinking: "Let me think. ".repeat(150),
    thinkingSignature: "s",
  };
  const turns = Array.from({ length: 12 }, (_, n) => {
    const [asked, call, result, reply] = turn(n);
    const signed = { ...call, content: [thinking, ...call.content], model: "claude-opus-5-5" };
    return [asked, signed, result, reply];
  });
  writeSession("thinking.jsonl", turns.flat());
  const report = creel(
    "compare",
    "thinking.jsonl",
    "-b",
    "6k",
    "--html",
    "thinking.html",
    "--json",
  );
  assert.match(report, /stale-thinking/);
  const { page } = await openDrawn(browser, "thinking.html");
  for (const { tokens, fates } of await runsOf(page)) {
    assert.deepEqual(
      fates.kept.filter((kept, request) => kept > tokens[request]),
      [],
    );
  }
});

test("it is dark on light, or light on dark, and fits a phone", async () => {
  for (const colorScheme of ["light", "dark"]) {
    const viewport = { width: 375, height: 700 };
    const { page } = await openDrawn(browser, "sample.html", { colorScheme, viewport });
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
  const { page, troubles } = await openDrawn(browser, "hostile.html");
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

  const { page, troubles } = await openDrawn(browser, "long.html");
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
