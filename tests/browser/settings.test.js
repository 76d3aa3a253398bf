// Settings as people type them.

import assert from "node:assert/strict";
import { test } from "node:test";
import { app, DECAY, press, reveal, studyText, text, until, value, verb } from "./app.js";
import { PACED } from "./upsets.js";

const field = (key) => `[name="${key}"]`;

/** Types over a field's text, and leaves the caret in it. */
async function type(page, key, typed) {
  await (await reveal(page, field(key))).evaluate((input) => input.select());
  await page.type(field(key), typed);
}

async function enter(page, key, typed) {
  await type(page, key, typed);
  await page.keyboard.press("Enter");
}

test("a number with a thousands separator is read, and the field shows how", async (t) => {
  const page = await app(t, PACED);
  for (const typed of ["4,000", "4 000"]) {
    await enter(page, "infer.draws", typed);
    await until(async () => (await value(page, field("infer.draws"))) === "4000");
  }
  assert.equal(await studyText(page), PACED.replace("draws = 1000", "draws = 4000"));
});

test("what cannot be read is refused at its field, changes nothing, and holds back a run", async (t) => {
  const page = await app(t, PACED);
  for (const [typed, reason] of [
    ["lots", /whole number/],
    ["3", /from 40 to/],
  ]) {
    await enter(page, "infer.draws", typed);
    await page.waitForSelector(".refused");
    assert.match(await text(page, `${field("infer.draws")}[aria-invalid=true] + .refused`), reason);
    assert.equal(await value(page, field("infer.draws")), typed);
  }
  assert.equal(await studyText(page), PACED);
  await press(page, "[data-verb=infer]");
  await page.waitForSelector(`${field("infer.draws")}:focus`);
  assert.equal(await page.$(".result"), null);

  await enter(page, "infer.draws", "1,000");
  await page.waitForSelector(".refused", { hidden: true });
  await verb(page, "infer");
});

test("Ctrl and Enter in a field runs the study with what was typed there", async (t) => {
  const page = await app(t, DECAY);
  await type(page, "simulate.until", "7");
  await page.keyboard.down("Control");
  await page.keyboard.press("Enter");
  await page.keyboard.up("Control");
  const plot = await page.waitForSelector(".result:not(.stale) [data-figure=series] canvas");
  assert.match(await plot.evaluate((canvas) => canvas.ariaLabel), /from 0 to 7\b/);
});

test("a forecast ends at a date, and its table shows dates", async (t) => {
  const rows = [10, 6.1, 3.6, 2.2, 1.4].map((x, day) => `2024-03-0${day + 1},${x}\n`);
  const page = await app(t, PACED.replace(/text = """[^"]*/, `text = """\ndate,x\n${rows.join("")}`));
  await enter(page, "infer.until", "soon");
  await page.waitForSelector(".refused");
  assert.match(await text(page, ".refused"), /a date such as/);
  await enter(page, "infer.until", "2024-03-09");
  await verb(page, "infer");
  assert.match(await page.$eval("[data-figure=forecast] canvas", (canvas) => canvas.ariaLabel), /2024-03-09/);
  await press(page, "[data-table=predictive] summary");
  await page.waitForSelector("[data-table=predictive] td");
  assert.equal(await text(page, "[data-table=predictive] td[data-column=date]"), "2024-03-01");
});

test("a date is refused at its field where the data have none", async (t) => {
  const page = await app(t, PACED);
  await enter(page, "infer.until", "2024-03-09");
  await page.waitForSelector(".refused");
  assert.match(await text(page, ".refused"), /no dates/);
  assert.equal(await studyText(page), PACED);
});
