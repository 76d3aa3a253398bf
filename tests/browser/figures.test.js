import assert from "node:assert/strict";
import { test } from "node:test";
import {
  app,
  DECAY,
  dialog,
  downloads,
  drop,
  figure,
  picture,
  press,
  replace,
  studyText,
  text,
  until,
  value,
  verb,
} from "./app.js";
import { click, read, run, see } from "./harness.js";

/** The point of a figure's canvas at these shares of its width and height. */
async function point(page, name, across, down) {
  const box = await (await figure(page, name)).boundingBox();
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
  await figure(page, "cycles");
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
  for (const name of ["forecast", "terms", "loss"]) await figure(page, name);
  await press(page, "button::-p-text(Write them into the model)");
  assert.doesNotMatch(await value(page), /nn\(/);
  assert.match(await value(page), /x\^3/);
  await verb(page, "infer");
  await until(async () => (await text(page, ".result")).includes("R-hat"));
  assert.equal(await page.$(".check.failed"), null);
});

test("a sweep is made in the form, sized first, and drawn", async (t) => {
  const page = await app(t, DECAY);
  await press(page, '[aria-label="Settings for Sweep"]');
  await page.type("[name=sweep-key]", "model.k");
  await page.type("[name=sweep-values]", "0.5, 1, 2\n");
  await see(page, "The sweep has 3 cases");
  await verb(page, "sweep");
  for (const name of ["sweep", "case_orbits"]) await figure(page, name);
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
  await until(async () => (await text(page, ".result")).includes("R-hat"));
  assert.match(await text(page, ".headline"), /k is 0\.[45]/);
});

const COUNTS = [3, 4, 9, 13, 24, 33, 61, 80, 108, 131, 139, 128, 117, 89, 71, 52, 41, 26, 21, 12];
const OUTBREAK = `model = """
S' = -beta*S*I/500
I' = beta*S*I/500 - 0.3*I
S(0) = 497; I(0) = 3
beta ~ lognormal(0, 0.5)
observe ill ~ poisson(I)
"""
[data]
text = """
Date of report,Ill (people)
${COUNTS.map((ill, day) => `2024-03-${String(day + 1).padStart(2, "0")},${ill}`).join("\n")}
"""
[infer]
draws = 200
`;
const described = async (page, name) => (await figure(page, name)).evaluate((canvas) => canvas.ariaLabel);

test("dated data have dates on the axes, in read-outs, tables and exports, and take one as a setting", async (t) => {
  const page = await app(t, OUTBREAK);
  await press(page, '[name="infer.until"]');
  await page.type('[name="infer.until"]', "2024-04-15\n");
  await verb(page, "infer");
  assert.match(
    await described(page, "predictive"),
    /Date of report runs from 2024-03-01 to 2024-04-15; Ill \(people\)/,
  );
  await page.mouse.move(...(await point(page, "predictive", 0.5, 0.4)));
  assert.match(await text(page, ".readout"), /^2024-03-\d\d\n/);
  assert.match(await described(page, "forecast"), /to 2024-04-15/);
  await press(page, "[data-table=predictive] summary");
  await see(page, "2024-03-02");
  const save = await downloads(page);
  await dialog(page, "Export");
  const table = await save('dialog [aria-label="Save forecast.csv"]', "forecast.csv");
  assert.match(String(table), /^time,date,S,.*\n0,2024-03-01T00:00:00,/);
  const svg = await save('dialog [aria-label="Save Predictions and data as SVG"]', "predictive.svg");
  assert.match(String(svg), /\n11 Mar\n.*\nDate of report \(2024\)\n/s);
});

test("a figure's options are kept in the study, leave its result fresh, and are undone", async (t) => {
  const page = await app(t, OUTBREAK);
  await verb(page, "infer");
  const [study, plain] = [await studyText(page), await picture(page, "forecast")];
  await press(page, "[data-figure=forecast] [data-options]");
  await page.locator('[aria-label="Show S"]').click();
  await page.waitForSelector('[aria-label="Show I"]:disabled');
  await page.locator('[aria-label="Log axis for I"]').click();
  await page.type('[aria-label="Label for I"]', "<i>Infected\n");
  await until(async () => /2024-03-\d\d[ :\d]*; <i>Infected runs/.test(await described(page, "forecast")));
  assert.match(await studyText(page), /\[figures\]\nforecast = \{ hide = \["S"\], log = \["I"\] \}\nlabels = /);
  assert.equal(await page.$(".result.stale"), null);
  const save = await downloads(page);
  await dialog(page, "Export");
  const svg = await save('dialog [aria-label="Save Fit and forecast as SVG"]', "forecast.svg");
  assert.match(String(svg), /\n10\n.*\n100\n.*\n&lt;i&gt;Infected\n/s);
  await page.keyboard.press("Escape");

  await page.locator('[aria-label="Log axis for I"]').click();
  await page.locator('[aria-label="Show S"]').click();
  await page.locator('[aria-label="Label for I"]').click({ count: 3 });
  await page.keyboard.press("Backspace");
  await page.keyboard.press("Enter");
  await until(async () => (await picture(page, "forecast")) === plain);
  assert.equal(await studyText(page), study);
});

test("a new model ends a zoom and clicked orbits, and a new number ends only a zoom that it empties", async (t) => {
  const spring = (rate, start) => `x' = y; y' = ${rate}; x(0) = ${start}; y(0) = 0`;
  const study = (model) => `model = "${model}"\n[simulate]\nuntil = 9`;
  const fresh = await app(t, study(spring("-x - y", 1)));
  const expected = [await picture(fresh, "series"), await picture(fresh, "phase")];

  const page = await app(t, study(spring("-x", 1)));
  const shown = () => page.$("[data-figure=phase] header button:not([hidden])::-p-text(Zoom out)");
  const zoomIn = async () => {
    await page.mouse.move(...(await point(page, "phase", 0.68, 0.18)));
    await page.mouse.down();
    await page.mouse.move(...(await point(page, "phase", 0.93, 0.36)));
    await page.mouse.up();
    await until(shown);
  };
  const changed = async (change) => {
    const before = await picture(page, "phase");
    await change();
    await until(async () => (await picture(page, "phase")) !== before);
  };
  await changed(async () => page.mouse.click(...(await point(page, "phase", 0.7, 0.4))));
  await changed(zoomIn);
  await changed(() => replace(page, "x(0) = 1", "x(0) = 0.9"));
  assert.ok(await shown());
  await replace(page, spring("-x", 0.9), spring("-x - y", 1));
  await until(async () => (await picture(page, "phase")) === expected[1]);
  assert.equal(await picture(page, "series"), expected[0]);

  await replace(page, "-x - y", "-x");
  await changed(zoomIn);
  await replace(page, "x(0) = 1", "x(0) = 1000");
  await until(async () => !(await shown()));
});

test("a tap leaves a read-out, until the next tap elsewhere", async (t) => {
  const prepare = (page) => page.setViewport({ width: 390, height: 800, hasTouch: true, isMobile: true });
  const page = await app(t, DECAY, { prepare });
  await (await figure(page, "series")).evaluate((canvas) => canvas.scrollIntoView({ block: "center" }));
  await page.touchscreen.tap(...(await point(page, "series", 0.5, 0.4)));
  await page.waitForSelector("[data-figure=series] canvas:focus");
  assert.match(await text(page, ".readout"), /^time {2}2\.\d+\nx {2}0\.3/);
  await page.tap("[data-figure=series] h3");
  await page.waitForSelector(".readout", { hidden: true });
});
