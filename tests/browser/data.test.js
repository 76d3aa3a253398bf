// The data panel, as someone with a file of their own meets it.

import assert from "node:assert/strict";
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { app, DECAY, dialog, drop, press, studyText, text, until, value, verb } from "./app.js";
import { click, needsShared, ROOT, scratch, see, shared } from "./harness.js";

const STUDY = `model = """
x' = r*x - x*y; y' = x*y - y
x(0) = 1; y(0) = 1
r ~ lognormal(0, 1)
observe prey ~ lognormal(log(x), 0.2)
observe predator ~ lognormal(log(y), 0.2)
"""

[infer]
`;

async function choose(page, path) {
  await (await page.waitForSelector(".source input[type=file]")).uploadFile(path);
}

async function answer(page, label) {
  await page.locator(`.data-panel[aria-busy=false] .problem button::-p-text(${label})`).click();
}

function paste(page, text) {
  return page.evaluate((text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    window.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
  }, text);
}

/** Presses a button of the open dialog, once it is enabled. */
async function pick(page, label) {
  await page.locator(`dialog[open] button:enabled ::-p-text(${label})`).click();
}

async function answerInDialog(page, label) {
  await page.locator(`dialog[open] .problem button:enabled::-p-text(${label})`).click();
}

const chosen = (page, name) => page.$eval(`select[name="${name}"]`, (menu) => menu.selectedOptions[0].textContent);

test("questions are buttons, and the menus correct a guess", async (t) => {
  const page = await app(t, STUDY);
  const rows = ["a", "b"].flatMap((jar) => [1, 2, 3].map((day) => `0${day}/02/2024;${jar};${day},5;2;7`));
  await drop(page, "jars.csv", ["Our jars", "date;jar;Prey (per ml);wasps;mites", ...rows].join("\r\n"));
  await see(page, "no column is named predator");
  assert.ok(await page.waitForSelector(".data-panel canvas"), "the file is plotted while the question stands");
  await answer(page, "wasps");
  await answer(page, "Day first");
  await see(page, "6 rows in 2 replicates");
  await see(page, "The comma is the decimal mark.");

  await page.select('select[name="data.columns.predator"]', '"mites"');
  await see(page, "predator is read from mites.");
  await page.select('select[name="data.only.jar"]', '"b"');
  await see(page, "3 rows in use");
  assert.match(await studyText(page), /predator = "mites".*dates = "dmy".*jar = "b"/s);
});

test("dragging across the plot chooses a window of time", async (t) => {
  const page = await app(t, STUDY);
  const rows = Array.from({ length: 101 }, (_, time) => `${time}\t${2 + Math.sin(time)}\t1`);
  await paste(page, ["t\tprey\tpredator", ...rows].join("\n"));
  await see(page, "101 rows in use");

  const canvas = await page.waitForSelector(".data-panel canvas");
  await canvas.evaluate((element) => element.scrollIntoView({ block: "center", behavior: "instant" }));
  const box = await canvas.boundingBox();
  await page.mouse.move(box.x + 0.4 * box.width, box.y + 0.25 * box.height);
  await page.mouse.down();
  await page.mouse.move(box.x + 0.8 * box.width, box.y + 0.25 * box.height, { steps: 4 });
  await page.mouse.up();
  await see(page, "The window of times leaves out");
  const [from, to] = await page.$$eval(".data-panel .pair input", (inputs) =>
    inputs.map((input) => Number(input.value)),
  );
  assert.ok(from > 20 && from < 45 && to > 70 && to < 90, `${from} to ${to}`);
  await see(page, `${Math.floor(to) - Math.ceil(from) + 1} rows in use`);
  await click(page, "Use all times");
  await see(page, "101 rows in use");
});

test("a file of the wrong kind is named, and the study is unharmed", async (t) => {
  const page = await app(t, STUDY);
  await drop(page, "good.csv", "t,prey,predator\n0,1,2\n1,2,3\n");
  await see(page, "2 rows in use");
  const before = await studyText(page);
  await drop(page, "counts.csv", "%PDF-1.7\n");
  await see(page, "is a PDF document");
  assert.equal(await studyText(page), before);
  await see(page, "2 rows in use");
});

test("a line left out of one file is not left out of its successor", async (t) => {
  const page = await app(t, STUDY);
  await drop(page, "counts.csv", "t,prey,predator\n0,1,2\n1,2,3,4\n2,3,4\n");
  await see(page, "line 3 has 4 cells instead of 3");
  await answer(page, "Leave out this line");
  await see(page, "2 rows in use");
  await drop(page, "counts.csv", "t,prey,predator\n0,1,2\n1,2,3\n2,3,4\n");
  await see(page, "3 rows in use");
});

test("row numbers give way to the time of a corrected file, and the panel says so", async (t) => {
  const page = await app(t, DECAY);
  await drop(page, "dye.csv", "x,pH\n9,7\n7,6\n5,8\n4,7\n");
  await answer(page, "The rows are at times");
  await see(page, "4 rows in use");
  await drop(page, "dye.csv", "hours,x,pH\n0,9,7\n2,7,6\n4,5,8\n6,4,7\n");
  await see(page, "The time is hours.");
  assert.match(await text(page, ".carried .dropped"), /row numbers as the time/);
  assert.doesNotMatch(await studyText(page), /row number/);
});

test("a paste keeps a window only for the same data, and an email changes nothing", async (t) => {
  const page = await app(t, DECAY);
  const table = "t\tx\n0\t9\n1\t7\n2\t5\n3\t4\n";
  await paste(page, table);
  await see(page, "4 rows in use");
  await page.type('[name="data.to"]', "2\n");
  await see(page, "3 rows in use");
  await page.evaluate(() => document.activeElement.blur());
  await paste(page, `${table}4\t3\n`);
  await see(page, "Kept for this file: the window to 2.");
  await paste(page, "Hi Ann,\nSee you at 10 in room 4.\nBob\n555 1234\n");
  await see(page, "holds no table");
  await see(page, "3 rows in use");
  await paste(page, "t\tx\n0\t1\n1\t2\n2\t4\n3\t8\n4\t16\n5\t32\n");
  await see(page, "6 rows in use");
  assert.match(await text(page, ".carried .dropped"), /the window to 2/);
});

test("a study that is opened with its workbook renamed keeps its window and omitted lines", async (t) => {
  const page = await app(t);
  const folder = scratch(t);
  const [study, book] = ["growth.toml", "growth (1).ods"].map((name) => join(folder, name));
  writeFileSync(study, `${DECAY}\n[data]\nfile = "growth.ods"\ntime = "t"\nto = 1\nomit = [5]\n`);
  copyFileSync(join(ROOT, "tests/fixtures/pond.ods"), book);
  await (await page.waitForSelector(".source input[type=file]")).uploadFile(study, book);
  await see(page, "1 row in use");
  assert.match(await text(page, ".carried .kept"), /leaving out line 5; the window to 1/);
  assert.match(await studyText(page), /file = "growth \(1\).ods"\ntime = "t"\nto = 1\nomit = \[5\]/);
});

test("comments around a task are as they were after another task has run", async (t) => {
  const commented = `${DECAY.split("[")[0]}# Above.\n[infer] # Beside.\n# Within.\ndraws = 99\n# Below.\n`;
  const page = await app(t, commented);
  await verb(page, "simulate");
  assert.match(await studyText(page), /#\| draws = 99/);
  await press(page, "[data-verb=infer]");
  assert.equal(await studyText(page), commented);
});

test("a starter asks each question once, in its dialog, and then opens", async (t) => {
  const page = await app(t);
  const rows = ["FAULT,9,8", "6.1,6,5.8", "3.6,3.7,3.5", "2.2,-999,2.1", "1.3,1.4,1.2", "dry,0.8,0.7"];
  await drop(page, "dye.csv", ["t,OD_1,OD_2,OD_3", ...rows.map((row, time) => `${time},${row}`)].join("\n"));
  await dialog(page, "Start from my data");
  await pick(page, "Relaxation");
  await answerInDialog(page, "as missing");
  await answerInDialog(page, "It means missing");
  await see(page, "18 rows in 3 replicates");
  assert.match(await value(page), /^OD' = /);
  assert.equal(await page.$(".problem"), null);
  assert.equal(await chosen(page, "data.columns.OD"), "OD_1, OD_2 and OD_3");
});

test("a starter takes the species of a long file for its two quantities", async (t) => {
  const page = await app(t);
  const rows = [30, 47, 70, 36, 20].flatMap((hares, year) => [`${year},Hares,${hares}`, `${year},Foxes,${4 + year}`]);
  await drop(page, "counts.csv", ["year,species,count", ...rows].join("\n"));
  await dialog(page, "Start from my data");
  await pick(page, "Predator and prey");
  await until(async () => /^Hares' = .*\nFoxes' = /.test(await value(page)));
  await see(page, "5 rows in use");
});

test("a starter asks for the sheet before it offers columns", async (t) => {
  const page = await app(t);
  await choose(page, join(ROOT, "tests/fixtures/two-sheets.xlsx"));
  await dialog(page, "Start from my data");
  await answerInDialog(page, "Growth");
  await pick(page, "Logistic growth");
  await see(page, "rows in 3 replicates");
  assert.match(await studyText(page), /sheet = "Growth"/);
});

test("a zero under lognormal noise comes with its line and a choice", needsShared, async (t) => {
  const page = await app(t, STUDY);
  await choose(page, shared("data/series/C1.csv"));
  await answer(page, "algae");
  await see(page, "no column is named predator");
  await answer(page, "rotifers");
  await see(page, "On line 283 of the data, predator is 0");
  await answer(page, "as missing");
  await page.waitForFunction(() => !document.querySelector(".problem"));
  assert.match(await studyText(page), /predator = \[283\]/);
});

test("a million rows load while the page goes on drawing", async (t) => {
  const page = await app(t, STUDY);
  const rows = Array.from({ length: 1e6 }, (_, row) => `${row / 1e4},${(2 + Math.sin(row / 1e4)).toFixed(4)},1.5`);
  const path = join(mkdtempSync(join(tmpdir(), "isocline-")), "million.csv");
  t.after(() => rmSync(dirname(path), { recursive: true }));
  writeFileSync(path, `t,prey,predator\n${rows.join("\n")}\n`);
  // Frames drawn while the panel says that it is reading show that the reading is on another thread.
  await page.evaluate(() => {
    window.framesWhileReading = 0;
    const count = () => {
      window.framesWhileReading += document.querySelectorAll(".data-panel[aria-busy=true]").length;
      requestAnimationFrame(count);
    };
    count();
  });
  await choose(page, path);
  await see(page, "1,000,000 rows in use");
  assert.ok((await page.evaluate(() => window.framesWhileReading)) > 5);
  assert.equal((await page.$$(".data-panel tbody tr")).length, 50);
});
