// A user's data enter a link, a snippet or the address only by a choice in that dialog, however they arrived.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { app, DECAY, dialog, drop, replace, text, until, value } from "./app.js";
import { call, host } from "./embeds.js";
import { unpacked } from "./fragment.js";
import { click, open, ROOT, rows, run, see } from "./harness.js";

const OBSERVED = DECAY.replace("k = 0.5", "k = 0.5\nobserve x ~ normal(x, 0.1)");
const WITH_FILE = `${OBSERVED}[data]\nfile = "mine.csv"\n`;
const CSV = "time,x\n0,1.0123\n1,0.6123\n2,0.3123\n3,0.2123\n";
const READING = /1\.0123|0\.[632]123/;

const offered = (page) => value(page, "dialog[open] .copyable textarea");
const statement = (page) => text(page, "dialog[open] .disclosure ul");
const close = (page) => page.click("dialog[open] header button");

async function tick(page, label) {
  const before = await offered(page);
  await click(page, label);
  await until(async () => (await offered(page)) !== before);
}

/** Opens the app on a link that holds these files. */
async function linked(t, study, files) {
  const page = await open(t);
  const link = (study, files) => {
    const bytes = Object.entries(files).map(([name, bytes]) => [name, new Uint8Array(bytes)]);
    return isocline.link(study, { files: new Map(bytes) });
  };
  const lists = Object.entries(files).map(([name, contents]) => [name, [...Buffer.from(contents)]]);
  const url = await page.evaluate(link, study, Object.fromEntries(lists));
  await page.goto("about:blank");
  await page.goto(url);
  await page.waitForSelector(".explore canvas[width]");
  return Object.assign(page, { arrivedBy: url });
}

/** Each way out, with no box ticked, once the address has the edit that wrote `mark`. */
async function assertNothingLeaves(page, mark) {
  await until(() => unpacked(page.url()).includes(mark));
  const ways = { address: page.url() };
  await dialog(page, "Share");
  ways.link = await offered(page);
  await close(page);
  await dialog(page, "Embed");
  ways.element = await offered(page);
  ways.preview = await page.$eval("dialog .embed header a", (link) => link.href);
  await tick(page, "Frame");
  ways.frame = await offered(page);
  await close(page);
  for (const [way, sent] of Object.entries(ways)) {
    const held = sent + unpacked(sent);
    assert(held.includes(mark), `The ${way} lacks the study.`);
    assert.doesNotMatch(held, READING, way);
  }
}

test("data that came by a link stay out of every later one, until the box is ticked", async (t) => {
  const page = await linked(t, WITH_FILE, { "mine.csv": CSV });
  await replace(page, "k = 0.5", "k = 0.75");
  await assertNothingLeaves(page, "k = 0.75");
  await dialog(page, "Share");
  assert.match(await statement(page), /Your data are left out/);
  await tick(page, "Include my data");
  assert.match(await statement(page), /This link holds your data.*mine\.csv/);
  assert(unpacked(await offered(page)).includes(CSV));
  await close(page);
  await dialog(page, "Share");
  assert.doesNotMatch(unpacked(await offered(page)), READING);
});

test("the preview's Open in Isocline takes the data only with the box, and they are then the user's", async (t) => {
  const page = await linked(t, WITH_FILE, { "mine.csv": CSV });
  await dialog(page, "Embed");
  await tick(page, "Include my data");
  const url = await page.$eval("dialog .embed header a", (link) => link.href);
  assert(unpacked(url).includes(CSV));
  const opened = await app(t, null, { url });
  await replace(opened, "k = 0.5", "k = 0.75");
  await assertNothingLeaves(opened, "k = 0.75");
});

test("rows under a wrong key or in comments are left out, and the dialog says so", async (t) => {
  const page = await app(t, OBSERVED);
  await click(page, "Study file");
  await replace(page, "until = 5", `until = 7\n# 1,0.6123\n[data]\ncsv = """\n${CSV}"""`);
  await replace(page, '"Decay"', '"0,1.0123;1,0.6123"');
  await replace(page, "until = 7", "until = 8");
  await assertNothingLeaves(page, "until = 8");
  await dialog(page, "Share");
  assert.match(await statement(page), /may be data: title, data\.csv and comments with numbers/);
  await tick(page, "Include my comments");
  assert.match(unpacked(await offered(page)), /# 1,0\.6123/);
  assert.doesNotMatch(unpacked(await offered(page)), /1\.0123/);
});

test("a starter's link holds no reading, and the dialog owns up to its priors", async (t) => {
  const page = await app(t, OBSERVED);
  const readings = ["1.37", "2.93", "5.71", "8.43", "9.61", "9.87"];
  await drop(page, "growth.csv", `day,cells\n${readings.map((cells, day) => `${day},${cells}\n`).join("")}`);
  await dialog(page, "Start from my data");
  await click(page, "Logistic growth");
  await until(async () => (await value(page)).includes("cells'"));
  await dialog(page, "Share");
  const held = unpacked(await offered(page));
  assert.match(held, /cells'/);
  assert.deepEqual(
    readings.filter((reading) => held.includes(reading)),
    [],
  );
  assert.match(await statement(page), /priors that were set from your data show their scale/);
});

test("an example's data need no box", async (t) => {
  const page = await app(t, readFileSync(join(ROOT, "examples/influenza.toml"), "utf8"));
  await dialog(page, "Share");
  await see(page, "the example's own data, which are public");
  assert.equal(await page.$("dialog[open] [type=checkbox]"), null);
  assert.match(unpacked(await offered(page)), /6,298/);
});

test("with the box ticked, an element runs on a page that has no file, be its data text or a workbook", async (t) => {
  const pond = `model = "x' = -x; x(0) = 1"\n[data]\nfile = "pond.xlsx"\ncolumns = { x = 2 }\n`;
  for (const [study, files] of [
    [WITH_FILE, { "mine.csv": CSV }],
    [pond, { "pond.xlsx": readFileSync(join(ROOT, "tests/fixtures/pond.xlsx")) }],
  ]) {
    const page = await linked(t, study, files);
    await dialog(page, "Embed");
    await tick(page, "Include my data");
    assert.match(await statement(page), /This snippet holds your data/);
    const embedded = await call(await host(t, await offered(page)), 0, "run");
    const own = await run(page, page.arrivedBy, { workers: 1 });
    assert(rows(own.tables.data).length > 0);
    assert.equal(embedded.tables.data, own.tables.data);
  }
});
