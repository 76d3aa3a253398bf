// A bank and a trained network are kept over a reload and in a file, and change no number.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { app, dialog, downloads, drop, text, until, verb } from "./app.js";
import { scratch, see } from "./harness.js";
import { neural } from "./studies.js";

const OTHER_DATA = neural("m = 0.25, h = 0.35");

/** Presses Infer. Gives the parameters' table, and whether the run went through simulating or training. */
async function infer(page) {
  await page.$eval(".progress [role=status]", (status) => {
    window.stages = "";
    const note = () => (window.stages += status.textContent);
    new MutationObserver(note).observe(status, { subtree: true, childList: true, characterData: true });
  });
  await verb(page, "infer");
  const trained = /Simulating|Training/.test(await page.evaluate(() => stages));
  return { trained, parameters: await text(page, "[data-table=parameters] table") };
}

const isStored = () =>
  new Promise((resolve) => {
    indexedDB.open("isocline").onsuccess = ({ target }) => {
      target.result.transaction("files").objectStore("files").count("stages").onsuccess = (e) =>
        resolve(e.target.result);
    };
  });

test("new data need only sampling, in a later tab and from a saved file", async (t) => {
  const afresh = await infer(await app(t, OTHER_DATA));
  assert(afresh.trained);

  const first = await app(t, neural());
  assert.notEqual((await infer(first)).parameters, afresh.parameters);
  await dialog(first, "Export");
  const file = await (await downloads(first))("[data-saves=stages]", "stages.isocline");
  await until(() => first.evaluate(isStored));

  const later = await app(t, OTHER_DATA, { context: first.browserContext() });
  assert.deepEqual(await infer(later), { ...afresh, trained: false });

  const elsewhere = await app(t, OTHER_DATA);
  await drop(elsewhere, "stages.isocline", "Isocline stages\n1\n");
  await see(elsewhere, "damaged or cut short");
  const path = join(scratch(t), "stages.isocline");
  writeFileSync(path, file);
  await (await elsewhere.$("input[type=file]")).uploadFile(path);
  await see(elsewhere, "are loaded");
  assert.deepEqual(await infer(elsewhere), { ...afresh, trained: false });
});
