// The pool of workers: Stop, and workers that panic, die or stop answering.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { open, run, SITE, serve } from "./harness.js";
import { ENDLESS, grid } from "./studies.js";

const once = (page, event) => new Promise((resolve) => page.once(event, resolve));

const QUICK = grid(0.05, 300);

/** Starts a run that would take minutes, and returns once it is under way. */
async function busy(t) {
  const page = await open(t);
  await page.waitForSelector("[data-figure] canvas");
  // The page's own two, for the preview and the time estimate, must not be taken for the run's.
  while (page.workers().length < 2) await once(page, "workercreated");
  const started = [];
  page.on("workercreated", (worker) => started.push(worker));
  const { digest } = await run(page, QUICK, { workers: 2 });
  await page.evaluate(
    (study) =>
      new Promise((underWay) => {
        window.stopper = new AbortController();
        const options = { workers: 2, signal: stopper.signal, onProgress: ({ share }) => share > 0 && underWay() };
        window.ending = isocline.run(study, options).then(
          () => "A result",
          (error) => `${error.name}: ${error.message}`,
        );
      }),
    ENDLESS,
  );
  const [coordinator, pooled] = started;
  return {
    page,
    started,
    workers: { coordinator, "pool worker": pooled },
    stop: () => page.evaluate(() => stopper.abort()),
    ending: () => page.evaluate(() => ending),
    assertRecovered: async () => assert.equal((await run(page, QUICK, { workers: 2 })).digest, digest),
  };
}

test("Stop ends a run and no worker", async (t) => {
  const { page, started, stop, ending, assertRecovered } = await busy(t);
  await stop();
  assert.equal(await ending(), "AbortError: Stopped.");
  await assertRecovered();
  assert.equal(started.length, 3);
  assert(started.every((worker) => page.workers().includes(worker)));
});

test("the page's plots follow a slider during a run", async (t) => {
  const { page, stop, ending } = await busy(t);
  const before = await page.$eval("canvas", (canvas) => canvas.toDataURL());
  await page.focus("input[type=range]");
  await page.keyboard.press("PageUp");
  await page.waitForFunction((before) => document.querySelector("canvas").toDataURL() !== before, {}, before);
  await stop();
  assert.equal(await ending(), "AbortError: Stopped.");
});

/** Each runs inside a worker. */
const FAULTS = {
  panics: [
    () => {
      const { port1, port2 } = new MessageChannel();
      wasm_bindgen.serve(port1);
      port2.postMessage("not an envelope");
    },
    /A worker failed.*panicked.*only envelopes/s,
  ],
  "ends without a word": [() => void setTimeout(() => self.close()), /The browser ended a worker/],
};

for (const role of ["pool worker", "coordinator"]) {
  for (const [name, [fault, message]] of Object.entries(FAULTS)) {
    test(`a ${role} that ${name} gives a clear message and is replaced`, async (t) => {
      const { workers, ending, assertRecovered } = await busy(t);
      await workers[role].evaluate(fault);
      assert.match(await ending(), message);
      await assertRecovered();
    });
  }

  test(`Stop ends a ${role} that no longer answers`, async (t) => {
    const { page, workers, stop, ending, assertRecovered } = await busy(t);
    // The worker spins before it can answer, so its log tells when it has begun.
    const spinning = once(page, "console");
    const spin = () => {
      console.log("spinning");
      for (;;);
    };
    workers[role].evaluate(spin).catch(() => {});
    await spinning;
    await stop();
    assert.equal(await ending(), "AbortError: Stopped.");
    await assertRecovered();
  });
}

test("a worker from another build, or none, is reported", async (t) => {
  const program = readFileSync(join(SITE, "worker_bg.wasm"), "latin1");
  const other = Buffer.from(program.replace(/(\d+\.\d+\.\d+\+)[0-9a-f]{8}/g, "$1older---"), "latin1");
  for (const [bytes, message] of [
    [other, /different versions/],
    ["<h1>Not found</h1>", /could not be started/],
  ]) {
    const site = await serve(SITE, { "worker_bg.wasm": bytes });
    t.after(site.close);
    await assert.rejects(run(await open(t, { url: site.url }), QUICK), message);
  }
});
