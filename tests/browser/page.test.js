import assert from "node:assert/strict";
import { test } from "node:test";
import { app, DECAY, dialog, drop, EDITOR, picture, replace, studyText, text, until, value, verb } from "./app.js";
import { click, open, see, site } from "./harness.js";

const alive = (page) => dialog(page, "Examples");

test("one click takes the opening example to a pair plot, with no request elsewhere", async (t) => {
  const requests = [];
  const page = await app(t, null, { prepare: (page) => page.on("request", (request) => requests.push(request.url())) });
  await verb(page, "infer");
  const pairs = await page.waitForSelector("[data-figure=posterior] canvas[width]");
  assert.match(await pairs.evaluate((canvas) => canvas.ariaLabel), /m runs from 0\.\d+ to 0\.\d+/);
  assert.equal(await page.$(".check.failed"), null);
  const medians = await page.$$eval("[data-table=parameters] tbody td:nth-child(5)", (cells) =>
    cells.map((cell) => Number(cell.textContent)),
  );
  assert.deepEqual(
    medians.map((median) => Math.abs(median - 0.3) < 0.04),
    [true, true],
  );
  assert.deepEqual(
    requests.filter((url) => /^http/.test(url) && !url.startsWith(site.url)),
    [],
  );

  await replace(page, "K = 1", "K = 1.1");
  await page.waitForSelector(".result.stale");
  await click(page, "Undo");
  await page.waitForSelector(".result:not(.stale)");
});

test("a slider rewrites its constant and redraws, by keyboard too", async (t) => {
  const page = await app(t, DECAY);
  const before = await picture(page, "series");
  await page.focus("[data-name=k] [type=range]");
  await page.keyboard.press("ArrowRight");
  assert.equal(await value(page), "x' = -k*x\nx(0) = 1\nk = 0.51\n");
  await until(async () => (await picture(page, "series")) !== before);
});

test("an unknown's slider moves the preview and leaves the study alone", async (t) => {
  const page = await app(t);
  const [study, before] = [await studyText(page), await picture(page, "series")];
  await page.focus("[data-name=m] [type=range]");
  await page.keyboard.press("Home");
  await until(async () => (await picture(page, "series")) !== before);
  assert.equal(await studyText(page), study);
});

test("the equations are typeset as they were understood", async (t) => {
  const page = await app(t, DECAY.replace("-k*x", "-k*x/(1 + x)*alpha_1^2; alpha_1 = 1"));
  assert.equal(await text(page, ".equations mrow > mfrac"), "kx1+x");
  assert.equal(await text(page, ".equations msup"), "α12");
});

test("a setting edits the study file, and the address follows", async (t) => {
  const page = await app(t, DECAY);
  const before = page.url();
  await page.locator('[name="simulate.until"]').fill("7");
  await page.keyboard.press("Enter");
  assert.equal(await studyText(page), DECAY.replace("until = 5", "until = 7"));
  await until(() => page.url() !== before);
  const other = await open(t, { url: page.url() });
  assert.equal(await studyText(other), await studyText(page));
});

test("Stop ends a long run, and the next one works", async (t) => {
  const page = await app(t);
  await click(page, "More settings");
  await page.locator('[name="infer.simulations"]').fill("300000");
  await page.locator("[data-verb=infer]").click();
  await see(page, "left in this stage");
  await click(page, "Stop");
  await see(page, "Stopped");
  await verb(page, "simulate");
  await page.waitForSelector(".result [data-figure=series]");
});

test("a typo is underlined and explained", async (t) => {
  const page = await app(t);
  await replace(page, "a*eaten", "a*eatn");
  await see(page, "Did you mean eaten?");
  assert.equal(await text(page, ".editor .wrong"), "eatn");
  assert.match(await text(page, ".problem"), /^Line 1, column 26/);
  assert.match(await value(page), /a\*eatn\n/);
  await replace(page, "a*eatn", "a*eaten");
  await page.waitForSelector(".problem", { hidden: true });
});

test("broken TOML keeps the text and says where", async (t) => {
  const page = await app(t, DECAY);
  await click(page, "Study file");
  await replace(page, "until = 5", "until = = 5");
  await see(page, "Study file, line 9");
  assert.equal(await value(page), DECAY.replace("until = 5", "until = = 5"));
});

test("a malformed CSV is explained, and the model is intact", async (t) => {
  const page = await app(t);
  const model = await value(page);
  await drop(page, "cycles.csv", "x_amp,y_amp,period\n0.8,0.5,30\n0.7,oops,31\n0.8,0.5,29\n0.7,0.6,33\n");
  await see(page, "oops");
  assert.match(await text(page, ".problem"), /line 3/i);
  assert.equal(await value(page), model);
  await alive(page);
});

test("an empty prior is explained", async (t) => {
  const page = await app(t);
  await replace(page, "m + h <= 0.8", "m + h <= 0.1");
  await verb(page, "infer");
  assert.match(await text(page, ".result .problem"), /prior/);
  assert.match(await value(page), /require m \+ h <= 0\.1/);
  await alive(page);
});

test("a model that blows up says when", async (t) => {
  const page = await app(t, DECAY);
  await replace(page, "-k*x", "k*x^2");
  await page.waitForSelector(":is(.model, .explore) .problem");
  await verb(page, "simulate");
  assert.match(await text(page, ".result :is(.problem, .check.failed)"), /t = (2|1\.99)/);
  assert.match(await value(page), /k\*x\^2/);
  await alive(page);
});

test("the editor completes a name", async (t) => {
  const page = await app(t, DECAY);
  await replace(page, "k = 0.5", "k ~ ");
  await page.type(EDITOR, "logn");
  await page.keyboard.press("Tab");
  assert.match(await value(page), /k ~ lognormal\n/);
});

test("in a comment, Tab completes nothing and leaves the editor", async (t) => {
  const page = await app(t, DECAY);
  await replace(page, "k = 0.5", "k = 0.5 # the ");
  await page.type(EDITOR, "ex");
  await page.keyboard.press("Tab");
  assert.match(await value(page), /# the ex\n/);
  assert.equal(await page.$(`${EDITOR}:focus`), null);
});

test("a model typed over the opening example runs, and Undo brings the example back", async (t) => {
  const page = await app(t);
  const example = await studyText(page);
  await replace(page, await value(page), "x");
  await page.keyboard.sendCharacter("' = r*x*(1 - x/K); x(0) = 1; r = 1; K = 10");
  await verb(page, "simulate");
  assert.match(await text(page, ".headline"), /The model ran/);
  assert.doesNotMatch(await studyText(page), /truth|step|Hou/);
  for (let step = 0; step < 3 && (await studyText(page)) !== example; step++) await click(page, "Undo");
  assert.equal(await studyText(page), example);
});

test("a truth whose unknown has been renamed is removed at a click", async (t) => {
  const page = await app(t, `model = "x' = -k*x; x(0) = 1; k = 1"\n[data]\ntruth = { k = 2 }\n`);
  await replace(page, "k*x; x(0) = 1; k", "rate*x; x(0) = 1; rate");
  await click(page, "Remove it");
  await page.waitForSelector(".problem", { hidden: true });
});
