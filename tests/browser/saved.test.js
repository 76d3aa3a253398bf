import assert from "node:assert/strict";
import { test } from "node:test";
import { app, DECAY, dialog, downloads, drop, replace, studyText, text, until, value, verb } from "./app.js";
import { click, open, read, rows, see, site } from "./harness.js";
import { savedStudies } from "./saved.js";

const OBSERVED = DECAY.replace("k = 0.5", "k = 0.5\nobserve x ~ normal(x, 0.1)");
const CSV = "time,x\n0,1.0123\n1,0.6123\n2,0.3123\n3,0.2123\n";
const savedTexts = async (page) => (await savedStudies(page)).map((study) => study.text);
const hasData = (page) => page.waitForSelector('.explore canvas[aria-label*="dots are the data"]');

test("reloading in mid-run keeps the last edit and the data", async (t) => {
  const page = await app(t, OBSERVED);
  await drop(page, "mine.csv", CSV);
  await hasData(page);
  await replace(page, "k = 0.5", "k = 0.625");
  await page.evaluate(() => document.querySelector("[data-verb=simulate]").click());
  await page.reload();
  await hasData(page);
  assert.match(await value(page), /k = 0\.625/);
});

test("a closed tab's study is in the list, and a link overwrites nothing", async (t) => {
  const first = await app(t, DECAY);
  const [context, link] = [first.browserContext(), first.url()];
  await replace(first, "k = 0.5", "k = 0.75");
  await first.close();
  const page = await open(t, { context, url: link });
  await page.waitForSelector(".explore canvas");
  assert.match(await value(page), /k = 0\.5\n/);
  assert.equal(await page.$(".result"), null);
  await dialog(page, "My studies");
  await click(page, "Decay");
  await until(async () => /k = 0\.75/.test(await value(page)));
  assert.equal((await savedTexts(page)).length, 1);
});

test("two tabs on one study keep both sets of edits", async (t) => {
  const one = await app(t, DECAY);
  await replace(one, "k = 0.5", "k = 1");
  const two = await app(t, null, { context: one.browserContext() });
  await dialog(two, "My studies");
  await click(two, "Decay");
  await until(async () => /k = 1/.test(await value(two)));
  await replace(two, "k = 1", "k = 2");
  await one.bringToFront();
  await replace(one, "k = 1", "k = 3");
  await see(one, "saved as a separate copy");
  assert.deepEqual((await savedTexts(one)).map((text) => text.match(/k = (\d)/)[1]).sort(), ["2", "3"]);
});

test("full storage is reported, and the app goes on", async (t) => {
  const page = await app(t, DECAY);
  await page.evaluate(() => {
    for (let size = 1 << 22, index = 0; size >= 1; index++) {
      try {
        localStorage.setItem(index, "x".repeat(size));
      } catch {
        size >>= 1;
      }
    }
  });
  await replace(page, "k = 0.5", "k = 2");
  await see(page, "storage is full");
  await verb(page, "simulate");
  assert.equal(await page.$(".problem"), null);
});

test("forbidden storage is reported, and the app goes on", async (t) => {
  const forbid = () => {
    for (const name of ["localStorage", "sessionStorage", "indexedDB"]) {
      Object.defineProperty(window, name, {
        get() {
          throw new DOMException("Denied", "SecurityError");
        },
      });
    }
  };
  const page = await app(t, DECAY, { prepare: (page) => page.evaluateOnNewDocument(forbid) });
  await replace(page, "k = 0.5", "k = 2");
  await see(page, "storage is not allowed");
  await verb(page, "simulate");
  assert.equal(await page.$(".problem"), null);
});

test("Back returns to the study that an example replaced, with its history", async (t) => {
  const page = await app(t, DECAY);
  await replace(page, "k = 0.5", "k = 2");
  await dialog(page, "Examples");
  await page.locator(".card").click();
  await see(page, "Predator and prey");
  await page.goBack();
  await until(async () => /k = 2/.test(await value(page)));
  await click(page, "Undo");
  assert.match(await value(page), /k = 0\.5/);
});

test("a user's data enter a link only when they ask", async (t) => {
  const page = await app(t, OBSERVED);
  const before = page.url();
  await drop(page, "mine.csv", CSV);
  await hasData(page);
  await until(() => page.url() !== before);
  const run = (link) => page.evaluate((link) => isocline.run(link).then((it) => it.tables.data, String), link);
  assert.match(await run(page.url()), /^Error.*mine\.csv/);
  await dialog(page, "Share");
  assert.match(await run(await value(page, "dialog[open] textarea")), /^Error/);
  await click(page, "Include my data");
  await see(page, "This link holds your data");
  assert.equal(await run(await value(page, "dialog[open] textarea")), CSV);
});

test("data typed into the study stay out of the address bar too", async (t) => {
  const page = await app(t, OBSERVED);
  const before = page.url();
  await click(page, "Study file");
  await replace(page, "[simulate]", `[data]\ntext = """\n${CSV}"""\n[simulate]`);
  await until(() => page.url() !== before);
  assert.doesNotMatch(await studyText(await open(t, { url: page.url() })), /6123/);
});

test("a shared result is reproduced, and a broken link opens nothing", async (t) => {
  const page = await app(t, DECAY);
  await verb(page, "simulate");
  await dialog(page, "Share");
  const url = await value(page, "dialog[open] textarea");
  const reader = await open(t, { url });
  await verb(reader, "simulate");
  await see(reader, "reproduced the author's numbers exactly");
  const unlucky = await open(t, { url: url.slice(0, -20) });
  await see(unlucky, "This link cannot be opened");
  assert.match(await text(unlucky, "[role=alert]"), /cut/);
  assert.equal(await unlucky.$(".editor"), null);
});

test("a result exports as CSV, SVG, PNG and a paragraph, and the saved study opens again", async (t) => {
  const page = await app(t, OBSERVED.replace("Decay", "<img src=x> Decay"));
  assert.equal(await text(page, "h1"), "<img src=x> Decay");
  const save = await downloads(page);
  await drop(page, "mine.csv", CSV);
  await hasData(page);
  await verb(page, "simulate");
  await dialog(page, "Export");
  const path = rows(String(await save('[aria-label="Save trajectory.csv"]', "trajectory.csv"))).at(-1);
  assert.ok(Math.abs(path.x - Math.exp(-0.5 * path.time)) < 1e-4);
  assert.match(String(await save('dialog [aria-label="Save Time series as SVG"]', "series.svg")), /^<svg.*<polyline/s);
  assert.equal(
    (await save('dialog [aria-label="Save Time series as PNG"]', "series.png")).toString("latin1", 1, 4),
    "PNG",
  );
  assert.match(await value(page, "dialog[open] textarea"), /x' = -k\*x.*4 rows of observed data/);

  const study = String(await save("[data-saves=study]", "img-src-x-decay.toml"));
  const other = await app(t, null, { url: site.url });
  await drop(other, "saved.toml", study);
  await see(other, "<img src=x> Decay");
  await hasData(other);
  assert.equal(await other.$("img"), null);
});

test("work that the first version saved opens with its data", async (t) => {
  const page = await app(t);
  await page.evaluate(
    async (saved) => {
      Object.assign(localStorage, saved.localStorage);
      const opening = indexedDB.open("isocline");
      opening.onupgradeneeded = () => opening.result.createObjectStore("files");
      await new Promise((resolve) => (opening.onsuccess = resolve));
      const store = opening.result.transaction("files", "readwrite").objectStore("files");
      for (const [hash, text] of Object.entries(saved.indexedDB)) store.put(new TextEncoder().encode(text), hash);
      await new Promise((resolve) => (store.transaction.oncomplete = resolve));
    },
    JSON.parse(read("tests/fixtures/saved-1.json")),
  );
  await dialog(page, "My studies");
  await click(page, "Größe");
  await hasData(page);
  assert.equal(await value(page), "x' = -k*x\nx(0) = 1\nk = 0.625\n");
  await see(page, "0.6123");

  // That version's address had no id. A tab found its study again through session storage.
  const fragment = new URL(page.url()).hash.split("~")[0];
  await page.evaluate((fragment) => {
    history.replaceState(null, "", fragment);
    sessionStorage["isocline.resume"] = `0123456789abcdef${fragment}`;
  }, fragment);
  await page.reload();
  await see(page, "0.6123");
});
