// The data panel, as someone with a file of their own meets it.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { app, drop, studyText } from "./app.js";
import { click, needsShared, see, shared } from "./harness.js";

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
  await page.evaluate(
    (text) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", text);
      window.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
    },
    ["t\tprey\tpredator", ...rows].join("\n"),
  );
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
