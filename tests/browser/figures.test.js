import assert from "node:assert/strict";
import { test } from "node:test";
import { app, DECAY, dialog, drop, picture, press, replace, studyText, text, until, value, verb } from "./app.js";
import { click, read, run, see } from "./harness.js";

/** The point of a figure's canvas at these shares of its width and height. */
async function point(page, name, across, down) {
  const box = await (await page.$(`[data-figure=${name}] canvas`)).boundingBox();
  return [box.x + across * box.width, box.y + down * box.height];
}

test("a plot reads out its curve, and zooms in and out", async (t) => {
  const page = await app(t, DECAY);
  const whole = await picture(page, "series");
  await page.mouse.move(...(await point(page, "series", 0.3, 0.4)));
  const [time, x] = (await text(page, ".readout")).match(/[\d.]+/g).map(Number);
  assert.ok(Math.abs(x - Math.exp(-0.5 * time)) < 1e-3, `${x} at ${time}`);
  await page.mouse.down();
  await page.mouse.move(...(await point(page, "series", 0.6, 0.4)));
  await page.mouse.up();
  await until(async () => (await picture(page, "series")) !== whole);
  await click(page, "Zoom out");
  await until(async () => (await picture(page, "series")) === whole);
});

test("a click in the phase plane starts an orbit, and leaves the study alone", async (t) => {
  const page = await app(t, read("examples/brusselator.toml"));
  await page.waitForSelector("[data-figure=phase] canvas[width]");
  const [before, model] = [await picture(page, "phase"), await value(page)];
  await page.mouse.click(...(await point(page, "phase", 0.8, 0.3)));
  await until(async () => (await picture(page, "phase")) !== before);
  assert.equal(await value(page), model);
});

test("a missing * is mended with one click", async (t) => {
  const page = await app(t, DECAY);
  await replace(page, "-k*x", "−2k*x");
  await click(page, "Insert the *");
  assert.match(await value(page), /^x' = −2\*k\*x/);
  await page.waitForSelector(".problem", { hidden: true });
});

test("a recording's cycles are shown before any run", async (t) => {
  const page = await app(t);
  const simulation = read("examples/cycle-grid.toml").replace("grid = 0.02\nuntil = 5000", "until = 300\nevery = 0.5");
  await drop(page, "recording.csv", (await run(page, simulation)).tables.trajectory);
  await page.waitForSelector("[data-figure=cycles] canvas[width]");
  assert.match(await text(page, "[data-figure=cycles] figcaption"), /in the recording: [1-9]/);
});

test("a newcomer's file goes to a posterior with no typing", async (t) => {
  const page = await app(t);
  const yeast = (hour) => Math.round(4e6 / (1 + 79 * Math.exp(-0.3 * hour)) + 5e4 * Math.sin(hour * hour));
  const lines = Array.from({ length: 16 }, (_, row) => `${2 * row},${yeast(2 * row)}`);
  await drop(page, "yeast.csv", `hours,Cells (per ml)\n${lines.join("\n")}\n`);
  await dialog(page, "Start from my data");
  await click(page, "Logistic growth");
  await page.waitForSelector("[data-figure=prior_curves]");
  await verb(page, "infer");
  assert.equal(await page.$(".check.failed"), null);
  assert.match(await text(page, ".headline"), /r is 0\.(29|3)/);
  for (const name of ["predictive", "forecast", "marginals", "traces"])
    await page.waitForSelector(`[data-figure=${name}]`);
});

test("a term is learned from a chosen share of the data, and its formula goes on to Infer", async (t) => {
  const page = await app(t, read("examples/spring.toml"));
  await page.focus(".explore .cut");
  await page.keyboard.press("ArrowRight");
  assert.match(await studyText(page), /train = 0\.51/);
  await verb(page, "learn");
  for (const name of ["forecast", "terms", "loss"]) await page.waitForSelector(`[data-figure=${name}] canvas[width]`);
  await click(page, "Write them into the model");
  assert.doesNotMatch(await value(page), /nn\(/);
  assert.match(await value(page), /x\^3/);
  await verb(page, "infer");
  await see(page, "R-hat");
  assert.equal(await page.$(".check.failed"), null);
});

test("a sweep is made in the form, sized first, and drawn", async (t) => {
  const page = await app(t, DECAY);
  await press(page, '[aria-label="Settings for Sweep"]');
  await page.type("[name=sweep-key]", "model.k");
  await page.type("[name=sweep-values]", "0.5, 1, 2\n");
  await see(page, "The sweep has 3 cases");
  await verb(page, "sweep");
  for (const name of ["sweep", "case_orbits"]) await page.waitForSelector(`[data-figure=${name}] canvas[width]`);
  await verb(page, "simulate");
  await verb(page, "sweep");
  await see(page, "all 3 of its cases");
});

test("keys read out a plot, zoom it, and start an orbit", async (t) => {
  const page = await app(t, DECAY.replace("k = 0.5", "k = 0.5; y' = x - y; y(0) = 0"));
  await page.waitForSelector("[data-figure=phase] canvas[width]");
  const [whole, plane] = [await picture(page, "series"), await picture(page, "phase")];
  await page.focus("[data-figure=series] canvas");
  await page.keyboard.press("ArrowLeft");
  const [time, x] = (await text(page, "[data-figure=series] [aria-live]")).match(/[\d.]+/g).map(Number);
  assert.ok(time < 2.4 && Math.abs(x - Math.exp(-0.5 * time)) < 1e-3, `${x} at ${time}`);
  await page.keyboard.press("+");
  await until(async () => (await picture(page, "series")) !== whole);
  await page.keyboard.press("-");
  await until(async () => (await picture(page, "series")) === whole);
  await press(page, "[data-figure=phase] canvas");
  await until(async () => (await picture(page, "phase")) !== plane);
});

test("a model without states has a picture, and a missing file is named once", async (t) => {
  const model = 'model = "mu ~ normal(0, 1); observe y ~ normal(mu, 1)"\n[data]\n';
  const page = await app(t, `${model}rows = 5`);
  assert.match(await page.$eval("[data-figure=rows] canvas", (canvas) => canvas.ariaLabel), /y runs from -[23]/);
  await page.evaluate(async (study) => location.assign(await isocline.link(study)), `${model}file = "a.csv"`);
  await see(page, "The data need your attention");
  assert.equal((await page.$$(".problem")).length, 1);
  await page.evaluate(() => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", "y\tnote\n21\ta\n22\tb\n23\tc\n");
    document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  });
  await page.waitForSelector('[data-figure=rows] canvas[aria-label*=" to 23"]');
});

test("a starter takes every replicate column, under the file's own name for them", async (t) => {
  const page = await app(t);
  const level = (time, run) => (1 + 4 * Math.exp(-0.3 * time) + 0.03 * Math.sin(time * time + 5 * run)).toFixed(3);
  const lines = Array.from({ length: 12 }, (_, time) => [time, level(time, 1), level(time, 2)].join());
  await drop(page, "dye.csv", `Time (min),Conc rep 1,Conc rep 2\n${lines.join("\n")}\n`);
  await dialog(page, "Start from my data");
  await page.waitForSelector("dialog[open] .list button:enabled");
  await click(page, "Relaxation");
  await see(page, "24 rows in 2 replicates");
  assert.match(await value(page), /^Conc' = /);
});

test("a constant that is given a prior is inferred from the data that it simulated", async (t) => {
  const page = await app(t, DECAY);
  await click(page, "Simulate data");
  await replace(page, "k = 0.5", "k ~ uniform(0, 4)");
  await verb(page, "infer");
  await press(page, ".result .problem button");
  assert.match(await value(page), /observe x ~ normal\(x, sd_x\)/);
  await press(page, "[data-verb=infer]");
  await see(page, "R-hat");
  assert.match(await text(page, ".headline"), /k is 0\.[45]/);
});
