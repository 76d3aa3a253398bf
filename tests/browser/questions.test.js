// Asking a fit for more, with the page's own controls.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  app,
  dialog,
  downloads,
  figure,
  picture,
  press,
  replace,
  reveal,
  studyText,
  text,
  until,
  value,
  verb,
  view,
} from "./app.js";
import { open, read } from "./harness.js";

const AVERTED = read("examples/cases-averted.toml");
const FITTED = AVERTED.slice(0, AVERTED.indexOf("[infer.scenarios]"));

const says = (page, selector, pattern) =>
  until(async () =>
    (await page.$$eval(selector, (all) => all.map((it) => it.textContent))).find((it) => pattern.test(it)),
  );

async function enter(page, selector, typed) {
  const field = await reveal(page, selector);
  await field.evaluate((it) => it.select());
  await field.type(typed);
  await field.press("Enter");
}

test("a slider's what-if, once kept, is the gallery's scenario", async (t) => {
  const page = await app(t, FITTED);
  await verb(page, "infer");
  await view(page, "what-if");
  const before = await picture(page, "scenarios");
  await enter(page, ".what-if [name=from]", "4");
  await enter(page, ".what-if [aria-label='Value of contact']", "0.5");
  const tried = await says(page, ".what-if .answer", /cases changes by -/);
  await until(async () => (await picture(page, "scenarios")) !== before);
  assert.equal(await page.$(".result.stale"), null);

  await enter(page, ".what-if .keep input", "half the contact");
  const kept = await says(page, ".result .answer", /half the contact/);
  assert.equal(kept, tried.replace("what if", "half the contact"));
  assert.match(await studyText(page), /\[infer.scenarios]\n"half the contact" = "contact = if\(t < 4, contact, 0.5\)"/);
  const gallery = await page.evaluate(async (study) => (await isocline.run(study)).headline, AVERTED);
  assert.ok(gallery.endsWith(kept), gallery);

  await view(page, "what-if");
  await press(page, ".what-if .lines button");
  await says(page, ".what-if .answer", /changes by/);
  await enter(page, ".what-if [name=lines]", "contcat = 2");
  await says(page, ".what-if .answer.refused", /contcat names nothing in the model/);
});

test("an edit of a fitted model is shown beside the fit, and kept as a scenario or a rival", async (t) => {
  const page = await app(t, FITTED);
  await verb(page, "infer");
  const model = await value(page);
  await replace(page, "N = 763", "N = 763\nat t = 3: S = S/2");
  await says(page, ".edit-offers .answer", /changes by/);
  await page.waitForSelector(".edit-offers canvas[width]");
  await press(page, "[data-keeps=scenario]");
  await says(page, ".result .answer", /Under the scenario "scenario"/);
  assert.equal(await value(page), model);

  await replace(page, "exponential(5)", "exponential(0.01)");
  await page.waitForSelector("[data-keeps=rival]");
  assert.equal(await page.$("[data-keeps=scenario]"), null);
  await enter(page, ".edit-offers .keep input", "vague");
  await says(page, ".result .answer", /favour "as it is"/);
  await figure(page, "comparison");
  assert.equal(await value(page), model);

  await press(page, "[aria-label='Remove vague']");
  assert.doesNotMatch(await studyText(page), /infer.models/);
});

test("the settings ask for a backtest, a rival and a diagram, and the report holds them all", async (t) => {
  const study = read("examples/enrichment.toml")
    .replace(/^along.*\n/m, "")
    .replace('title = "', 'title = "<i>');
  const page = await app(t, study);
  const save = await downloads(page);
  await (await reveal(page, "[name='infer.backtest']")).press("Space");
  await enter(page, "[name='infer.backtest.origins']", "2");
  await page.select("[name='infer.along']", "K");
  await enter(page, "[name='infer.along.K']", "10, 200");
  await page.type("[aria-label='Name of a new rival']", "<b>linear");
  await enter(page, "[aria-label='Lines of a new rival']", "eaten = a*prey/100");
  await verb(page, "infer");
  const summary = await text(page, ".summary");
  for (const words of [/backtest from 2 origins/, /favour "as it is"/, /a Hopf point at/]) assert.match(summary, words);
  for (const name of ["backtest", "skill", "comparison", "branches", "regimes"]) await figure(page, name);

  await dialog(page, "Export");
  const html = String(await save("[data-saves=report]", "i-how-near-is-a-population-to-cycling.html"));
  const report = await open(t, { url: "about:blank" });
  await report.setContent(html);
  const all = (selector) => report.$$eval(selector, (all) => all.map((it) => it.textContent));
  assert.deepEqual(await all("h2"), "Question Answer Checks Model Data Figures Tables Methods Link".split(" "));
  assert.deepEqual(await all("script, i, b"), []);
  assert.ok((await all("td")).includes("<b>linear") && (await all("figure svg")).length >= 8);
  await report.goto((await all(".link"))[0]);
  await report.waitForSelector(".to-check");
});
