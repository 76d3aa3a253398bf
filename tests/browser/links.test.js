// Links: they carry a study to another browser, and say what is wrong with them when they cannot.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { studyText, verb } from "./app.js";
import { stampOf } from "./fragment.js";
import { needsShared, open, ROOT, read, rows, run, see, shared, site } from "./harness.js";
import { DECAY, ENDLESS, FILES, neural } from "./studies.js";

const link = (page, study, files) =>
  page.evaluate((study, files) => isocline.link(study, { files }), study, files ?? {});

test("a link made in Chromium reproduces its numbers in Firefox, with other workers", async (t) => {
  const [chrome, firefox] = [await open(t), await open(t, { browser: "firefox" })];
  for (const study of [neural(), DECAY]) {
    const { digest, reproduced } = await run(chrome, study, { files: FILES, workers: 1 });
    const again = await run(firefox, await link(chrome, study, FILES), { workers: 3 });
    assert.deepEqual([reproduced, again.digest, again.reproduced], [null, digest, true]);
  }
});

test("the page says whether it reproduced the author's numbers", async (t) => {
  const author = await open(t);
  await run(author, DECAY, { files: FILES });
  const cases = [
    [await link(author, DECAY, FILES), "This run reproduced the author's numbers"],
    [`${site.url}#${read("tests/fixtures/link-1.txt").trim()}`, "did not reproduce the author's numbers"],
  ];
  for (const [url, verdict] of cases) {
    const reader = await open(t, { url });
    await verb(reader, "infer");
    await see(reader, verdict);
  }
});

test("a link says that it has a result to check, and gives its verdict after another task has run", async (t) => {
  const author = await open(t);
  await run(author, DECAY, { files: FILES });
  const reader = await open(t, { url: await link(author, DECAY, FILES) });
  await see(reader, "records its author's result");
  await verb(reader, "simulate");
  assert.equal(await reader.$("[data-check=reproduced]"), null);
  await verb(reader, "infer");
  await see(reader, "This run reproduced the author's numbers");
});

test("links that the first release made open whole, and their verdicts are true of this build", async (t) => {
  const links = Object.values(JSON.parse(read("tests/fixtures/links-1.json")));
  assert.equal(links.filter(({ fragment }) => stampOf(fragment)).length, 2);
  for (const { fragment, text, files } of links) {
    const url = `${site.url}#${fragment}`;
    const page = await open(t, { url });
    assert.equal(await studyText(page), text);
    if ("pond.xlsx" in files) await page.waitForFunction(() => document.body.textContent.includes("Read the sheet"));
    const theirs = stampOf(fragment);
    if (!theirs) continue;
    await run(page, url);
    const ours = stampOf(await link(page, url));
    assert.notEqual(ours.engine, theirs.engine);
    await verb(page, /^\[infer\]/m.test(text) ? "infer" : "simulate");
    const differs = `They came from Isocline ${theirs.engine}, and this is ${ours.engine}.`;
    await see(page, ours.digest === theirs.digest ? "This run reproduced the author's numbers" : differs);
  }
});

test("a link holds no file that its study does not name", async (t) => {
  const page = await open(t);
  assert.equal(await link(page, DECAY, { ...FILES, "diary.csv": "secret" }), await link(page, DECAY, FILES));
});

test("every example's link is under 2,000 characters", async (t) => {
  const page = await open(t);
  const paths = readdirSync(join(ROOT, "examples"), { recursive: true }).filter((name) => name.endsWith(".toml"));
  assert(paths.length > 0);
  for (const path of paths) {
    const { length } = await link(page, read(`examples/${path}`));
    // The rest is room for a digest and a longer address.
    assert(length < 1850, `${path} takes ${length}`);
  }
});

test("a link holds a real data file", needsShared, async (t) => {
  const study = `model = """
a' = -k*a; a(0) = 1; k ~ uniform(0, 1)
observe algae ~ normal(a, 1)
"""
[data]
file = "C1.csv"
[infer]
draws = 400`;
  const files = { "C1.csv": readFileSync(shared("data/series/C1.csv"), "utf8") };
  const page = await open(t);
  const direct = await run(page, study, { files });
  assert(rows(direct.tables.data).length > 300);
  const reader = await open(t, { url: await link(page, study, files) });
  await verb(reader, "infer");
  await see(reader, "This run reproduced the author's numbers");
});

test("a cut, damaged, oversized or newer link says which it is, and opens nothing", async (t) => {
  const author = await open(t);
  const whole = await link(author, DECAY, FILES);
  const cases = [
    [whole.slice(0, -60), "cut short"],
    [`${whole.slice(0, -60)}${whole.at(-60) === "A" ? "B" : "A"}${whole.slice(-59)}`, "damaged"],
    [`${site.url}#v1.300000.${"A".repeat(300000)}.00000000`, "too large"],
    [whole.replace("#v1.", "#v2."), "newer Isocline"],
  ];
  for (const [url, what] of cases) {
    const page = await open(t, { url });
    await see(page, what);
    assert.equal(await page.$("canvas, textarea"), null);
    await assert.rejects(run(author, url), new RegExp(what));
  }
});

test("opening a link starts no long work", async (t) => {
  const page = await open(t, { url: await link(await open(t), ENDLESS) });
  await page.waitForSelector("[data-figure] canvas");
  await new Promise((resolve) => setTimeout(resolve, 500));
  assert(page.workers().length <= 2, "Only the preview and the time estimate have workers.");
  assert.equal(await page.$eval(".progress", (bar) => bar.hidden), true);
});

test("a link whose very preview is long work waits for its reader", async (t) => {
  // Simulating these data would take about a minute.
  const costly = Array.from({ length: 60 }, (_, index) => `1e-9*sin(${index}*x + y)`).join(" + ");
  const study = neural().replace("rows = 10", "rows = 40000").replace("- m*y", `- m*y + ${costly}`);
  const page = await open(t, { url: await link(await open(t), study) });
  await see(page, "waiting for you");
  await page.waitForSelector("button::-p-text(Draw it)");
});
