// Sweeps and sliders, used as a newcomer would use them.

import assert from "node:assert/strict";
import { test } from "node:test";
import { app, DECAY, figure, picture, press, replace, studyText, text, until, value, verb } from "./app.js";
import { see } from "./harness.js";

const OPEN_ENDED = DECAY.replace("[simulate]\nuntil = 5\n", "");
const UNKNOWN = `model = """
x' = -k*x
x(0) = 1
k ~ lognormal(0, 1)
observe y ~ normal(x, 0.05)
"""

[data]
until = 4
every = 0.5

[infer]
draws = 200
`;

/** The figure in words, with the range of each axis. */
const described = async (page, name) => (await figure(page, name)).evaluate((canvas) => canvas.ariaLabel);
const says = (page, name, pattern) => until(async () => pattern.test(await described(page, name)));

async function enter(page, selector, typed) {
  await page.$eval(selector, (field) => field.select());
  await page.type(selector, `${typed}\n`);
}

async function addKey(page, key, values) {
  await page.$eval("[name=sweep-key]", (field) => field.select());
  await page.type("[name=sweep-key]", key);
  await enter(page, "[name=sweep-values]", values);
}

test("a constant's slider moves the curve over one span, until the model is edited", async (t) => {
  const page = await app(t, OPEN_ENDED);
  await says(page, "series", /time runs from 0 to 100;/);
  const before = await picture(page, "series");
  await page.focus('.slider[data-name="k"] [type=range]');
  for (let presses = 0; presses < 48; presses++) await page.keyboard.press("ArrowLeft");
  await says(page, "series", /time runs from 0 to 100; x runs from 0\.135/);
  assert.notEqual(await picture(page, "series"), before);
  await enter(page, '.slider[data-name="k"] [type=text]', "50");
  await says(page, "series", /time runs from 0 to 1;/);
  await replace(page, "k = 50", "k = 0.5\nat t = 100: x = 1");
  await says(page, "series", /time runs from 0 to 200;/);
});

test("the opening example is still drawn, and can be simulated, where it stops cycling", async (t) => {
  const page = await app(t);
  await enter(page, '.slider[data-name="a"] [type=text]', "0.7");
  await see(page, "does not keep cycling");
  assert.equal(await page.$(".explore .outdated"), null);
  await says(page, "series", /time runs from 0/);
  await verb(page, "simulate");
  assert.match(await text(page, ".result .headline"), /The model ran to/);
});

test("lists are read as people type them, and their faults stand at the field", async (t) => {
  const page = await app(t, OPEN_ENDED);
  await press(page, '[aria-label="Settings for Sweep"]');
  await page.waitForSelector("[name=sweep-key]");
  const fault = (pattern) =>
    until(async () =>
      pattern.test(await page.$$eval(".varied-key .refused", (all) => all.map((it) => it.textContent).join())),
    );
  await addKey(page, "model.kk", "1 2");
  await fault(/Did you mean k\?/);
  assert.equal(await value(page, "[name=sweep-values]"), "1 2");
  await addKey(page, "k", ".1; 0,5; 1");
  const row = `[name='sweep.vary."model.k"']`;
  await page.waitForSelector(row);
  assert.equal(await value(page, row), "0.1, 0.5, 1");
  await enter(page, row, "1, two");
  await fault(/With two/);
  await enter(page, row, "1, 2, 3");
  await fault(/^$/);
  assert.match(await studyText(page), /"model.k" = \[1, 2, 3\]/);
  await verb(page, "sweep");
  await says(page, "case_series", /time runs from 0 to 50;/);
  await says(page, "sweep", /x_mean runs from 0\.006\d* to 0\.020?/);
});

test("a sweep keeps its task through Simulate, and says when its key would do nothing", async (t) => {
  const page = await app(t, UNKNOWN);
  await press(page, '[aria-label="Settings for Sweep"]');
  await page.waitForSelector("[name=sweep-key]");
  await addKey(page, "k", "0.5, 2");
  await page.waitForSelector(`[name='sweep.vary."data.truth.k"']`);
  await verb(page, "simulate");
  await verb(page, "sweep");
  await see(page, "ran Infer on all 2 of its cases");
  assert.equal(await value(page, "[name=sweep-task]"), "infer");
  await page.select("[name=sweep-task]", "simulate");
  await page.waitForSelector(".varied-key .refused");
  assert.match(
    await text(page, ".varied-key .refused"),
    /data\.truth\.k, which would change nothing.*simulate\.values\.k/,
  );
});
