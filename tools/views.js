// Photographs every view of the built site at three widths, light and dark, on one contact sheet for each view.
//
//   node tools/views.js [--out target/views] [SCENE...]
//
// It also names any view that is wider than its screen, and then fails.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { launch, ROOT, serve } from "./browser.js";

/** @typedef {import("puppeteer-core").Page} Page */
/** @typedef {(page: Page, shoot: (name: string, prepare?: () => Promise<unknown>) => Promise<void>) => Promise<void>} Steps */

const SCREENS = [
  { width: 390, height: 800 },
  { width: 820, height: 800 },
  { width: 1280, height: 800 },
];
const THEMES = ["light", "dark"];
/** In milliseconds: time for every figure of a view to be drawn again, each in a frame of its own. */
const SETTLING = 250;

const CASES = [3, 4, 9, 13, 24, 33, 61, 80, 108, 131, 139, 128, 117, 89, 71, 52, 41, 26, 21, 12];
const OUTBREAK = `# A made-up outbreak, counted each day. How fast does it spread?
title = "An outbreak"
model = """
S' = -beta*S*I/N
I' = beta*S*I/N - gamma*I
S(0) = N - 3; I(0) = 3; N = 500
beta ~ lognormal(0, 0.5)
gamma ~ lognormal(-1, 0.5)
observe ill ~ poisson(I)
"""
[data]
text = """
date,ill
${CASES.map((ill, day) => `2024-03-${String(day + 1).padStart(2, "0")},${ill}`).join("\n")}
"""
[infer]
draws = 1000
`;
const PRESSED = `title = "A prior that is too narrow"
model = "x' = -k*x; x(0) = 10; k ~ uniform(0.1, 0.4); observe y ~ normal(x, 0.2)"
[data]
model = "x' = -0.5*x; x(0) = 10; observe y ~ normal(x, 0.2)"
until = 6
every = 0.5
[infer]
draws = 1000
`;
const GROWTH = `title = "A missing term"
model = "x' = x*growth; growth = nn(x)"
[data]
model = "x' = x*(1 - x/10); x(0) = 0.5"
until = 8
every = 0.5
noise = 0.1
[learn]
train = 0.8
ensemble = 2
`;
const SWEEP = `title = "Three rates"
model = "x' = -k*x; x(0) = 1; k = 0.5"
[sweep]
vary = { "model.k" = [0.1, 0.5, 1] }
`;

/**
 * @param {Page} page
 * @param {string} selector
 */
async function press(page, selector) {
  await page.waitForSelector(selector);
  await page.$eval(selector, (control) => /** @type {HTMLElement} */ (control).click());
}

/**
 * Runs a task, and photographs the tabs of its result.
 * @param {string} task
 * @param {string[]} [only] The tabs to take, if not all.
 * @returns {Steps}
 */
const result = (task, only) => async (page, shoot) => {
  await press(page, `[data-verb=${task}]`);
  await page.waitForSelector(".result :is(.headline, .problem)", { timeout: 180_000 });
  const tabs = await page.$$eval("[data-view]", (tabs) => tabs.map((tab) => tab.getAttribute("data-view") ?? ""));
  for (const tab of tabs.filter((tab) => !only || only.includes(tab))) {
    await press(page, `[data-view=${tab}]`);
    await shoot(tab, () => press(page, "[data-panel=outputs]"));
  }
};

/** @type {Steps} */
async function panels(page, shoot) {
  for (const panel of ["model", "source", "settings"]) await shoot(panel, () => press(page, `[data-panel=${panel}]`));
}

/** @type {Steps} */
async function dialogs(page, shoot) {
  const titles = await page.$$eval("[data-opens]", (all) => all.map((it) => it.getAttribute("data-opens") ?? ""));
  for (const title of titles) {
    await press(page, `[data-opens="${title}"]`);
    await sleep(4 * SETTLING);
    await shoot(title.toLowerCase().replaceAll(" ", "-"));
    await page.keyboard.press("Escape");
  }
}

/** @param {string} name */
const example = (name) => readFileSync(join(ROOT, "examples", `${name}.toml`), "utf8");

/** @type {Record<string, { study?: string, query?: string, steps: Steps }>} */
const SCENES = {
  opening: { steps: (_, shoot) => shoot("explore") },
  cycles: { steps: result("infer", ["result", "diagnostics"]) },
  infer: { study: OUTBREAK, steps: result("infer") },
  failed: { study: PRESSED, steps: result("infer", ["result"]) },
  subjects: { study: example("theophylline"), steps: result("infer", ["explore", "result", "parameters"]) },
  places: { study: example("outbreak-places"), steps: result("infer", ["explore", "result"]) },
  learn: { study: GROWTH, steps: result("learn", ["result", "terms"]) },
  sweep: { study: SWEEP, steps: result("sweep", ["result"]) },
  saved: {
    study: OUTBREAK,
    async steps(page, shoot) {
      // Only a study that has been edited is saved.
      await page.type(".editor textarea", " ");
      await press(page, "[data-verb=infer]");
      await page.waitForSelector(".result .headline");
      await sleep(8 * SETTLING);
      await page.reload();
      await page.waitForSelector(".last-result");
      await shoot("result");
    },
  },
  panels: { study: OUTBREAK, steps: panels },
  dialogs: { study: OUTBREAK, steps: dialogs },
  embed: { study: OUTBREAK, query: "?embed", steps: (_, shoot) => shoot("explore") },
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { out: { type: "string", default: "target/views" } },
});
const [site, browser] = await Promise.all([serve(), launch()]);

/**
 * The page as it stands on each screen in each theme, as PNG files in base 64.
 * @param {Page} page
 * @param {string} name
 * @param {() => Promise<unknown>} [prepare] Runs after each change of screen.
 */
async function photograph(page, name, prepare) {
  const pictures = [];
  for (const value of THEMES) {
    await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value }]);
    for (const screen of SCREENS) {
      await page.setViewport(screen);
      await sleep(SETTLING);
      await prepare?.();
      if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) {
        console.error(`${name} is wider than a screen of ${screen.width}.`);
        process.exitCode = 1;
      }
      pictures.push(await page.screenshot({ encoding: "base64", optimizeForSpeed: true }));
    }
  }
  return pictures;
}

/**
 * @param {string} name
 * @param {string[]} pictures
 */
async function writeSheet(name, pictures) {
  const sheet = await browser.newPage();
  const grid = `display: grid; grid-template-columns: repeat(${SCREENS.length}, auto); gap: 16px; width: fit-content`;
  const images = pictures.map((picture) => `<img src="data:image/png;base64,${picture}">`);
  await sheet.setContent(`<body style="${grid}; margin: 0; padding: 16px; background: gray">${images.join("")}`);
  const path = join(values.out, `${name}.png`);
  writeFileSync(path, await sheet.screenshot({ fullPage: true, optimizeForSpeed: true }));
  await sheet.close();
  console.log(path);
}

try {
  mkdirSync(values.out, { recursive: true });
  for (const scene of positionals.length ? positionals : Object.keys(SCENES)) {
    if (!SCENES[scene]) throw new Error(`There is no scene ${scene}. Choose from ${Object.keys(SCENES).join(", ")}.`);
    const { study, query = "", steps } = SCENES[scene];
    const context = await browser.createBrowserContext();
    const page = await context.newPage();
    await page.goto(site.url);
    if (study) {
      const link = await page.evaluate((text) => isocline.link(text), study);
      await page.goto("about:blank");
      await page.goto(link.replace("#", `${query}#`));
    }
    await page.waitForSelector("[data-verb], .embed .slider");
    await page.waitForSelector("[data-figure] canvas[width], .vacant:not([hidden])");
    await steps(page, async (view, prepare) => {
      const name = `${scene}-${view}`;
      await writeSheet(name, await photograph(page, name, prepare));
    });
    await context.close();
  }
} finally {
  await browser.close();
  site.close();
}
