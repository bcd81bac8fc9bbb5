// Takes the README's picture again.

import { SAMPLE, creel, launch, open, repo } from "./support.js";

creel("compare", SAMPLE, "--budget", "16k", "--html", "sample.html");
const browser = await launch();
const { page } = await open(browser, "sample.html");
await page.waitForSelector(".tile");
const { y: height } = await page.locator("footer").boundingBox();
const clip = { x: 0, y: 0, width: page.viewportSize().width, height };
await page.screenshot({ path: repo("docs/images/compare.png"), clip, fullPage: true });
await browser.close();
