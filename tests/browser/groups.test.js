// Studies with many replicates in the page: a design's controls, a population's sliders, pages of panels, and the remedy
// for replicates that differ.

import assert from "node:assert/strict";
import { test } from "node:test";
import { app, figure, picture, press, reveal, studyText, text, until, value, verb } from "./app.js";
import { see } from "./harness.js";

const DESIGN = `model = """
x' = -k*x; input dose; x(0) = dose
k[subject] ~ lognormal(mu, 0.3); mu ~ normal(-1, 1)
observe y ~ normal(x, 0.2)
"""
[data]
inputs = { dose = 10 }
times = [1, 2, 4]
`;
const POOLED = `model = "x' = -k*x; x(0) = 10; k ~ lognormal(-1, 1); s ~ lognormal(-1, 1); observe y ~ normal(x, s)"
[data]
model = "x' = -k*x; x(0) = 10; k[group] ~ lognormal(-1, 0.5); observe y ~ normal(x, 0.2)"
until = 8
every = 1
[infer]
draws = 1000
`;

async function fill(page, selector, typed) {
  const field = await reveal(page, selector);
  await field.evaluate((it) => it.select());
  await field.type(typed);
  await field.press("Tab");
}

test("a design is set in fields, follows its population's slider, and is drawn in pages", async (t) => {
  const page = await app(t, DESIGN);
  const before = await picture(page, "series");
  assert.deepEqual(await page.$$eval(".slider", (all) => all.map((it) => it.dataset.name)), ["mu"]);
  await fill(page, "[aria-label='Value of mu']", "0");
  await until(async () => (await picture(page, "series")) !== before);

  await fill(page, "[name='data.levels.subject']", "60");
  await fill(page, "[name='data.inputs.dose']", "10, 20");
  await see(page, "the first 12 of 60 replicates");
  await verb(page, "simulate");
  await see(page, "replicates 1 to 24 of 60");
  await press(page, ".result [data-figure=series] [data-options]");
  await fill(page, ".result .figure-options .page input", "3");
  await see(page, "replicates 49 to 60 of 60");
  assert.match(await studyText(page), /dose = \[10, 20\].*subject = 60.*page = 3/s);
});

test("replicates that differ get the line that lets them, and then a figure of their values", async (t) => {
  const page = await app(t, POOLED);
  await verb(page, "infer");
  assert.match(await text(page, ".failed[data-check=pooling]"), /most of all in k/);
  await press(page, "[data-check=pooling] .remedy");
  await figure(page, "levels");
  await page.waitForSelector(".verdict .passed");
  assert.match(await value(page), /k\[group\] ~ lognormal\(log\(k_typical\), k_spread\)/);
  assert.equal(await page.$(".check.failed"), null);
});
