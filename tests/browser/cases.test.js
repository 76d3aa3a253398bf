// The studies in `tests/cases`, each of which once gave a wrong answer, run in a browser against their right values.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { app, downloads, EDITOR, text, until, value, verb, view } from "./app.js";
import { click, open, ROOT, read, rows, run, see } from "./harness.js";

const FOLDER = "tests/cases";
/** How far a posterior's mean, or its sd, may be from the right one, in sds. */
const TOLERANCE = 0.15;

/** Half a unit in the last place of a figure as it is quoted. */
const rounding = (figure) => 0.5 * 10 ** -(figure.split(".")[1] ?? "").length;

function assertWithin(found, right, allowed, what) {
  assert(Math.abs(found - right) <= allowed, `${what} is ${found}, not ${right} ± ${allowed}`);
}

const estimate = (result, name) => rows(result.tables.parameters).find((row) => row.name === name);
const column = (result, name) => rows(result.tables.trajectory).map((row) => row[name]);
const rowAt = (table, time) => rows(table).find((row) => Math.abs(row.time - time) < 1e-9);

// Each of these makes a function that asserts something of a result.

/** The mean and sd by closed form or quadrature, as in "0.450 ± 0.019". */
const posterior = (name, quoted) => (result) => {
  const [mean, sd] = quoted.split(" ± ");
  const found = estimate(result, name);
  assertWithin(found.mean, Number(mean), TOLERANCE * Number(sd) + rounding(mean), `The mean of ${name}`);
  assertWithin(found.sd, Number(sd), TOLERANCE * Number(sd) + rounding(sd), `The sd of ${name}`);
};

/** The 95% interval holds the truth that made the data, and leaves out the wrong answer that was once given. */
const recovers = (name, truth, wrong) => (result) => {
  const { "q2.5": low, "q97.5": high } = estimate(result, name);
  const holds = (value) => low <= value && value <= high;
  assert(holds(truth) && !holds(wrong), `${name} is from ${low} to ${high}`);
};

const state = (name, time, right, allowed) => (result) => {
  const row = rowAt(result.tables.trajectory ?? result.tables.forecast, time);
  // An empty cell is a NaN, and would count as zero.
  assert.equal(typeof row[name], "number");
  assertWithin(row[name], right, allowed, `${name}(${time})`);
};

const noted = (pattern) => (result) => assert.match(result.notes.join("\n"), pattern);

/** What Learn gives an unknown. */
const fitted = (name, right, allowed) => (result) => {
  const row = rows(result.tables.fitted).find((row) => row.name === name);
  assertWithin(row.network, right, allowed, name);
};

function logistic(result) {
  assert.match(result.tables.formulas, /\*y - [\d.]+\*y\^2/);
}

function staysPositive(result) {
  assert(column(result, "x").every((x) => x > 0));
}

/** By quadrature, the mean first passage from -0.7 to 0.7 gives 540 hops in this time. The wells are equally deep. */
function hopsBetweenWells(result) {
  const path = column(result, "x");
  const sides = path.filter((x) => Math.abs(x) > 0.7).map(Math.sign);
  const hops = sides.filter((side, index) => index > 0 && side !== sides[index - 1]).length;
  assert(path.every((x) => typeof x === "number" && Math.abs(x) < 3));
  assertWithin(hops, 540, 80, "The number of hops");
  assertWithin(sides.filter((side) => side > 0).length / sides.length, 0.5, 0.1, "The share of time on the right");
}

/** Ricker's map, which Euler's method with a step of 1 is for the logarithm. */
const ricker = (years) => (years ? ricker(years - 1) * Math.exp(2.3 * (1 - ricker(years - 1) / 200)) : 148);
const RICKER = [1, 2, 3].map((year) => state("x", year, Math.log(ricker(year)), 1e-9));

const dataKey = (line) => ["[data]", `[data]\n${line}`];

function withRowsReversed(csv) {
  const [header, ...lines] = csv.trimEnd().split("\n");
  return [header, ...lines.reverse()].join("\n");
}

/**
 * Every case must pass its own checks, and meet each of `right`. One that `asks` must first stop with a question that
 * matches, and any other must ask nothing. `edit` replaces a piece of the study, and `data` rewrites its file.
 */
const CASES = [
  { name: "trailing-zeros", right: [posterior("k", "0.730 ± 0.044")] },
  { name: "trailing-zeros-seir", right: [posterior("beta", "4.002 ± 0.012"), posterior("gamma", "0.4945 ± 0.0032")] },
  { name: "reactant-runs-out", right: [posterior("k", "0.450 ± 0.019"), posterior("order", "0.630 ± 0.053")] },
  { name: "small-beside-large", right: [state("x", 48, 8.47e-11, 0.005e-11)] },
  { name: "dip-and-recover", right: [state("x", 100, 1, 1e-4)] },
  { name: "sharp-saturation", right: ["x", "x_low", "x_high"].map((name) => state(name, 20, 0, 1e-6)) },
  // Friction takes 0.6 from each swing: 2, -1.4, 0.8, -0.2.
  { name: "dry-friction", right: [state("x", 20, -0.2, 1e-4), state("v", 20, 0, 1e-6)] },
  { name: "event-on-a-row", right: [state("x", 0.5, 1, 0), state("x", 0.6, 2, 0), state("x", 0.7, 3, 0)] },
  { name: "binomial-of-a-state", right: [recovers("k", 0.2, 0.169), recovers("p", 0.9, 0.5)] },
  { name: "nearly-poisson", right: [recovers("k", 0.1, 0.022)] },
  { name: "vague-noise-prior", right: [recovers("k", 0.5, 0)] },
  { name: "single-ridge", right: [] },
  {
    name: "shelf-beside-a-peak",
    right: [({ tables }) => assert(Math.abs(rows(tables.parameters)[1].sd / 0.1348 - 1) < 0.15)],
  },
  { name: "noisy-oscillator", right: [posterior("c", "0.0269 ± 0.0029")] },
  { name: "noisy-daily-forcing", right: [state("x", 730, 62, 0.5)] },
  { name: "ou-irregular", right: [posterior("theta", "0.125 ± 0.043")] },
  { name: "learn-noise-level", right: [fitted("s", 0.1, 0.02)] },
  { name: "learn-switch-day", right: [fitted("day", 6, 0.06)] },
  { name: "learn-stiff", right: [logistic] },
  { name: "noisy-pulse", right: [recovers("A", 10, 2.5)] },
  { name: "noisy-growth", right: [staysPositive] },
  { name: "noisy-well", right: [hopsBetweenWells] },
  { name: "noisy-epidemic", right: [recovers("b", 0.5, 0.3)] },
  { name: "map-by-euler", right: RICKER },
  { name: "map-by-euler", variant: "with a row every step", edit: ["every = 0.25", "every = 1"], right: RICKER },
  { name: "below-limit", right: [posterior("k", "0.334 ± 0.053")] },
  { name: "unknown-lag", right: [posterior("lag", "0.663 ± 0.023")] },
  { name: "compare-with-noise", right: [recovers("k", 0.7, 3), noted(/compar/i)] },
  {
    name: "weekly-beside-daily",
    asks: /`change\(D, over = 7\)`/,
    edit: ["change(D)", "change(D, over = 7)"],
    right: [posterior("ifr", "0.0186 ± 0.0015")],
  },
  {
    name: "absent-rows",
    asks: /`change\(C, over = 1\)`/,
    edit: ["change(C)", "change(C, over = 1)"],
    right: [posterior("rho", "0.296 ± 0.007")],
  },
  { name: "omitted-row", right: [posterior("rho", "0.298 ± 0.006")] },
  { name: "burn-in", right: [posterior("rho", "0.297 ± 0.006")] },
  {
    name: "troughs",
    asks: /`at_events = "before"`/,
    edit: dataKey('at_events = "before"'),
    right: [posterior("V", "19.4 ± 2.2")],
  },
  {
    name: "late-first-sample",
    asks: /`start = 0`/,
    edit: dataKey("start = 0"),
    right: [posterior("CL", "5.29 ± 0.17")],
  },
  {
    name: "dose-before-first-row",
    asks: /`start = 0`/,
    edit: dataKey("start = 0"),
    right: [recovers("ka", 1.09, 1.45)],
  },
  { name: "sd-for-each-row", right: [posterior("r", "0.4044 ± 0.0022")] },
  {
    name: "sd-for-each-row",
    variant: "in reverse",
    data: withRowsReversed,
    right: [posterior("r", "0.4044 ± 0.0022")],
  },
  { name: "input-before-window", right: [state("x", 5, 3, 1e-6)] },
  { name: "input-ends", right: [noted(/`u`.* t = 40.* held at 15\.55/)] },
  { name: "two-clocks", asks: /`time = "age"`/, edit: dataKey('time = "age"'), right: [posterior("k", "1.14 ± 0.06")] },
];

const studyOf = (name) => read(`${FOLDER}/${name}/study.toml`);

function filesOf(name, rewrite = (csv) => csv) {
  const files = readdirSync(join(ROOT, FOLDER, name)).filter((file) => file.endsWith(".csv"));
  return Object.fromEntries(files.map((file) => [file, rewrite(read(`${FOLDER}/${name}/${file}`))]));
}

async function check(t, { name, asks, edit, data, right }) {
  const page = await open(t);
  const files = filesOf(name, data);
  let study = studyOf(name);
  if (asks) await assert.rejects(run(page, study, { files }), asks);
  if (edit) {
    assert(study.includes(edit[0]));
    study = study.replace(...edit);
  }
  const result = await run(page, study, { files });
  t.diagnostic(result.headline);
  for (const assertion of right) assertion(result);
  const alarms = result.checks.filter((check) => !check.passed);
  assert.deepEqual(alarms, []);
}

for (const each of CASES) {
  test(`${each.name} gives its right answer ${each.variant ?? ""}`.trim(), (t) => check(t, each));
}

test("every case has its right answer here", () => {
  const listed = new Set(CASES.map(({ name }) => name));
  assert.deepEqual([...listed].sort(), readdirSync(join(ROOT, FOLDER)).sort());
});

/** The app, open on a case that has a question and so has no figure yet. */
async function asked(t, name) {
  const page = await open(t);
  const link = await page.evaluate((study, files) => isocline.link(study, { files }), studyOf(name), filesOf(name));
  await page.goto("about:blank");
  await page.goto(link);
  return page;
}

test("a question about `change` is answered at a click, which rewrites the model", async (t) => {
  const page = await asked(t, "weekly-beside-daily");
  await page.waitForSelector(".model .problem button");
  assert.doesNotMatch(await text(page, ".model .problem"), /over = /, "buttons stand in for the typed answers");
  await click(page, "a time of 7");
  await until(async () => (await value(page, EDITOR)).includes("change(D, over = 7)"));
  await verb(page, "infer");
  assert.match(await text(page, ".result .headline"), /ifr\D+0\.01[89]/);
});

test("answering the question that ended a run sets its key, and starts the run again", async (t) => {
  const page = await asked(t, "troughs");
  await verb(page, "infer");
  await page.locator(".result .problem button").click();
  await page.waitForSelector(".result .headline");
  assert.match(await text(page, ".result .headline"), /V\D+19\b/);
  assert.equal(await value(page, "select[name='data.at_events']"), '"before"');
});

test("a forecast says what it assumed of an input that has ended, and so does its saved figure", async (t) => {
  const page = await app(t, studyOf("input-ends"));
  const save = await downloads(page);
  await verb(page, "infer");
  await view(page, "forecast");
  await see(page, "u stays at 15.55 after its data end at time 40");
  const svg = await save("[aria-label='Save Fit and forecast as SVG']", "forecast.svg");
  assert.match(String(svg), /u held at 15\.55/);
});
