// What is in reach and in view, on a laptop and on a phone.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { app, DECAY, EDITOR, figure, press, replace, text, until, verb, view } from "./app.js";
import { click, open, ROOT, read, see } from "./harness.js";
import { PACED } from "./upsets.js";

const LAPTOP = { width: 1280, height: 800 };
const TABLET = { width: 820, height: 800 };
const PHONE = { width: 390, height: 664, isMobile: true, hasTouch: true };
const on = (screen) => ({ prepare: (page) => page.setViewport(screen) });

/** Two figures, and more sliders than fit under them on any screen. */
const NAMES = Array.from({ length: 24 }, (_, index) => `c${index}`);
const SLIDERS = `model = """
x' = y; y' = -x*(${NAMES.join(" + ")})
x(0) = 1; y(0) = 0
${NAMES.map((name) => `${name} = 0.1`).join("\n")}
"""
[simulate]
until = 10
`;

/** Whether the element is what shows at its top, middle and foot: on the screen, and under nothing else. */
const inView = (page, selector) =>
  page.$eval(selector, (element) => {
    const { left, top, width, height } = element.getBoundingClientRect();
    const shows = (share) => element.contains(document.elementFromPoint(left + width / 2, top + share * height));
    return [0.1, 0.5, 0.9].every(shows);
  });

async function assertInView(page, ...selectors) {
  for (const selector of selectors) assert(await inView(page, selector), `${selector} is not in view`);
}

const scrollToEnd = (page) =>
  page.$$eval("html, .inputs, .outputs > .body", (panes) => {
    for (const pane of panes) pane.scrollTop = pane.scrollHeight;
  });

for (const screen of [LAPTOP, TABLET, PHONE]) {
  const at = `at ${screen.width} pixels`;
  const shortcut = (panel) => `${screen === PHONE ? ".shortcuts" : ".panel"} [data-panel=${panel}]`;

  test(`${at}, the run button, the model and the data are in reach wherever the page is scrolled`, async (t) => {
    const page = await app(t, null, on(screen));
    const always = ["[data-verb=infer]", shortcut("model"), shortcut("source"), shortcut("settings")];
    await assertInView(page, ...always);
    await scrollToEnd(page);
    await assertInView(page, ...always);
    await page.click(shortcut("source"));
    await assertInView(page, '[name="data.truth.m"]');
    await page.click(shortcut("model"));
    await assertInView(page, EDITOR);
  });

  test(`${at}, a result opens on its sentence, its verdict and the fit`, async (t) => {
    const page = await app(t, PACED, on(screen));
    await scrollToEnd(page);
    await verb(page, "infer");
    await page.waitForSelector("[data-figure=predictive] canvas[width]");
    await assertInView(page, ".headline", ".passed > summary", "[data-figure=predictive] canvas");
    assert.match(await text(page, ".passed > summary"), /All \d checks passed/);
    assert.equal(await page.$eval("[data-check=convergence]", (check) => check.checkVisibility()), false);
    await page.click("[data-view=parameters]");
    await assertInView(page, "[data-table=parameters] tbody");
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), screen.width);
  });

  test(`${at}, a plot stays in view while any slider moves`, async (t) => {
    const page = await app(t, SLIDERS, on(screen));
    for (const name of [NAMES[0], NAMES.at(-1)]) {
      const slider = `[data-name=${name}] [type=range]`;
      await page.focus(slider);
      await page.keyboard.press("ArrowRight");
      await assertInView(page, slider, "[data-figure=series] canvas");
    }
  });

  test(`${at}, Stop stays clear after an edit during a run`, async (t) => {
    const page = await app(t, PACED.replace("draws = 1000", "draws = 1000000"), on(screen));
    await press(page, "[data-verb=infer]");
    await replace(page, "pace = 1", "pace = 2");
    await page.waitForSelector(".stale-note:not([hidden])");
    await scrollToEnd(page);
    await assertInView(page, ".progress button");
    await page.click(".progress button");
    await page.waitForSelector(".progress[hidden]");
  });
}

test("in an embed on a phone, every slider is within a screen of the first plot", async (t) => {
  const page = await open(t, on(PHONE));
  const link = await page.evaluate((study) => isocline.link(study), SLIDERS);
  await page.goto(link.replace("#", "?embed#"));
  const slider = await page.waitForSelector(`[data-name=${NAMES.at(-1)}] [type=range]`);
  await slider.focus();
  const plot = await (await figure(page, "series")).boundingBox();
  const { y, height } = await slider.boundingBox();
  assert(y > plot.y && y + height - plot.y < PHONE.height, `The slider is ${y - plot.y} below the top of the plot.`);
});

test("arrows move between the tabs, and a new run returns to its result", async (t) => {
  const page = await app(t, PACED);
  await verb(page, "infer");
  const tabs = await page.$$eval("[role=tab]", (tabs) => tabs.map((tab) => tab.dataset.view));
  assert.deepEqual(tabs, ["explore", "result", "parameters", "forecast", "what-if", "diagnostics", "tables"]);
  await page.focus("[data-view=result]");
  await page.keyboard.press("ArrowRight");
  await page.waitForSelector("[data-view=parameters][aria-selected=true]:focus");
  await page.waitForSelector("#view-parameters [data-figure=posterior] canvas[width]");
  await view(page, "explore");
  await verb(page, "infer");
  await page.waitForSelector("[data-view=result][aria-selected=true]");
});

test("brackets stretch, in the site's own font where the system has none", async (t) => {
  const page = await app(t, DECAY.replace("-k*x", "k*x*(1 - x/2)"));
  await page.$$eval("math", (all) => {
    for (const math of all) math.style.setProperty("--system-math", "no-such-font");
  });
  await until(() => page.evaluate(() => [...document.fonts].some((font) => font.status === "loaded")));
  const height = (selector) => page.$eval(selector, (element) => element.getBoundingClientRect().height);
  assert((await height(".equations mo[stretchy=true]")) > 0.9 * (await height(".equations mrow > mfrac")));
});

test("a dialog is opaque in each theme, with no colour function that Safari 16.4 lacks", async (t) => {
  const sheets = readdirSync(join(ROOT, "style")).filter((name) => name.endsWith(".css"));
  assert.deepEqual(
    sheets.filter((name) => read(`style/${name}`).includes("light-dark(")),
    [],
  );
  const page = await app(t, DECAY);
  await click(page, "Export");
  await see(page, "Close");
  const [white, black] = ["rgb(255, 255, 255)", "rgb(20, 24, 28)"];
  for (const [system, chosen, paper] of [
    ["light", "", white],
    ["dark", "", black],
    ["dark", "light", white],
    ["light", "dark", black],
  ]) {
    await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: system }]);
    await page.$eval("html", (root, chosen) => root.setAttribute("data-theme", chosen), chosen);
    assert.equal(await page.$eval("dialog[open]", (dialog) => getComputedStyle(dialog).backgroundColor), paper);
  }
});
