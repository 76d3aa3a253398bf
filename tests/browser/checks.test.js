// A result's checks in the page: their remedies, the costly ones, and the exact posterior beside a neural one.

import assert from "node:assert/strict";
import { test } from "node:test";
import { app, dialog, figure, picture, press, replace, studyText, text, until, value, verb, view } from "./app.js";
import { click, open, run, see } from "./harness.js";
import { PACED } from "./upsets.js";

const STUDY = `model = """
x' = -x; x(0) = mu
mu ~ normal(0, 1)
observe y ~ normal(x, 0.5)
"""
[data]
truth = { mu = 0.5 }
times = [0, 0.5, 1]
[infer]
method = "nle"
simulations = 3000
draws = 1000
`;
const CALIBRATION = "[data-check=calibration]";
const PARAMETERS = "[data-table=parameters] table";

/** Makes the page do this in the very task that shows the pending checks, however quick those are. */
const whenPending = (page, action) =>
  page.evaluate(`new MutationObserver((_, observer) => {
    if (document.querySelector(".check.pending")) { observer.disconnect(); (${action})(); }
  }).observe(document.body, { subtree: true, childList: true })`);

test("the costly checks follow the posterior by themselves, and change neither it nor its link", async (t) => {
  const page = await app(t, STUDY);
  await whenPending(page, () => {
    window.early = document.querySelector(".headline").textContent;
  });
  await verb(page, "infer");
  const parameters = await text(page, PARAMETERS);
  await page.waitForSelector(CALIBRATION);
  await figure(page, "calibration");
  assert.match(await page.evaluate(() => early), /mu is/);
  assert.deepEqual([await page.$(".costly"), await text(page, PARAMETERS)], [null, parameters]);

  await dialog(page, "Share");
  const url = await value(page, "[aria-label=Link]");
  const { reproduced, checks } = await run(page, url);
  assert.deepEqual([reproduced, checks.some((check) => check.name === "calibration")], [true, false]);
  const reader = await open(t, { url });
  await verb(reader, "infer");
  await reader.waitForSelector(CALIBRATION);
  await see(reader, "This run reproduced the author's numbers");
});

test("Stop and an edit each cancel the checks, which can be finished later", async (t) => {
  const page = await app(t, STUDY);
  await whenPending(page, () => document.querySelector(".costly button").click());
  await verb(page, "infer");
  await see(page, "Not checked");

  await whenPending(page, () => {
    const editor = document.querySelector(".editor textarea");
    editor.value = editor.value.replace("(0, 1)", "(0, 2)");
    editor.dispatchEvent(new Event("input", { bubbles: true }));
  });
  await press(page, ".costly button");
  await page.waitForSelector(".result.stale .check.skipped");
  assert.equal(await page.$(CALIBRATION), null);

  await replace(page, "(0, 2)", "(0, 1)");
  await press(page, ".costly button:enabled");
  await page.waitForSelector(CALIBRATION);
});

test("one click overlays the exact posterior", async (t) => {
  const page = await app(t, STUDY);
  await verb(page, "infer");
  await page.waitForSelector(CALIBRATION);
  const before = await picture(page, "posterior");
  await press(page, "button::-p-text(Compare with the exact)");
  await page.waitForSelector('[data-check="exact posterior"]:not(.failed)');
  await page.waitForSelector("[data-table=exact_draws]");
  await until(async () => (await picture(page, "posterior")) !== before);
});

test("a failed check stands open, and its remedy is a button that mends the study and runs it", async (t) => {
  const study = PACED.replace("uniform(0, 2)", "uniform(0.1, 0.4)");
  const page = await app(t, study);
  await verb(page, "infer");
  await see(page, "piled up");
  await view(page, "parameters");
  await see(page, "A check failed");
  await press(page, '[data-check="prior edge"] .remedy');
  await page.waitForSelector('[data-check="prior edge"]:not(.failed)');
  assert.match(await value(page), /k ~ uniform\(0\.1, 1\)/);
  assert.match(await text(page, ".headline"), /k is 0\.(49|5)/);

  await click(page, "Undo");
  assert.equal(await studyText(page), study);
});
