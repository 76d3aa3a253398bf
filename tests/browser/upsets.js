// What can befall a run in the app. After each, the page must show no stale result as fresh, and have lost no work.

import assert from "node:assert/strict";
import { press, replace, text, until, value } from "./app.js";
import { DECAY_DATA } from "./studies.js";

/** The posterior of `k` is inversely proportional to `pace`, so a result shows which text it came from. */
export const PACED = `title = "Paced"
model = """
u' = -pace*k*u
u(0) = 10
pace = 1
k ~ uniform(0, 2)
observe x ~ normal(u, 0.2)
"""
[data]
text = """
${DECAY_DATA}"""
[infer]
draws = 1000
`;

const paceOf = async (page) => (await value(page)).match(/pace = ([\d.]+)/)[1];
export const setPace = async (page, pace) => replace(page, `pace = ${await paceOf(page)}`, `pace = ${pace}`);
export const idle = (page) => page.waitForSelector(".progress[hidden]");
export const start = (page) => press(page, "[data-verb=infer]");

/** The study is saved as it stands, and any result that is not marked as stale is that study's. */
export async function assertSound(page) {
  await idle(page);
  const pace = await paceOf(page);
  const saved = await page.evaluate(() => Object.values(localStorage).join());
  assert(pace === "1" || saved.includes(`pace = ${pace}\\n`), `pace = ${pace} was not saved`);
  const k = (await page.$(".result:not(.stale) .headline")) && (await text(page, ".headline")).match(/k is ([\d.]+)/);
  assert(!k || Math.abs(k[1] * pace - 0.5) < 0.02, `k is ${k?.[1]} at a pace of ${pace}`);
  return Boolean(k);
}

export async function runThrough(page) {
  await start(page);
  assert(await assertSound(page), "The run gave no result.");
}

/** The press and the edit come in one turn of the page's event loop, so the run cannot have ended between them. */
export async function editDuringRun(page, pace) {
  await page.$eval(
    ".editor textarea",
    async (editor, pace) => {
      document.querySelector("[data-verb=infer]").click();
      editor.value = editor.value.replace(/pace = [\d.]+/, `pace = ${pace}`);
      editor.dispatchEvent(new InputEvent("input", { bubbles: true }));
    },
    pace,
  );
  await page.waitForSelector(".result.stale .headline");
  assert.equal(await assertSound(page), false);
}

export async function startAndStop(page, milliseconds) {
  await page.evaluate(async (milliseconds) => {
    document.querySelector("[data-verb=infer]").click();
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
    document.querySelector(".progress:not([hidden]) button")?.click();
  }, milliseconds);
  await assertSound(page);
}

/** Every worker ends at its next message, which is in the middle of the run that this starts. */
export async function killWorkers(page) {
  const doomed = page.workers();
  const doom = () => {
    const post = self.postMessage;
    self.postMessage = (...message) => {
      post(...message);
      self.postMessage = () => {};
      self.close();
    };
  };
  await Promise.allSettled(doomed.map((worker) => worker.evaluate(doom)));
  await start(page);
  await until(async () => /ended a worker/.test(await text(page, ".result")));
  assert.equal(await assertSound(page), false);
}
