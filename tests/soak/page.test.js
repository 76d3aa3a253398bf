// The app under long use: nothing stale is shown as fresh, no work is lost, and memory levels off.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { app, drop, verb } from "../browser/app.js";
import { see } from "../browser/harness.js";
import { DECAY_DATA, neural } from "../browser/studies.js";
import { editDuringRun, killWorkers, PACED, runThrough, setPace, startAndStop } from "../browser/upsets.js";

const MINUTES = Number(process.env.SOAK_MINUTES ?? 30);

const LEARNING = `title = "Learning"
model = "x' = nn(x)"
[data]
text = """
${DECAY_DATA}"""
[learn]
`;

/** The megabytes of wasm memory that a page still holds. Asking also collects its garbage. */
async function wasmMegabytes(session) {
  const objectGroup = "memory";
  const { result } = await session.send("Runtime.evaluate", {
    expression: "WebAssembly.Memory.prototype",
    objectGroup,
  });
  const { objects } = await session.send("Runtime.queryObjects", { prototypeObjectId: result.objectId, objectGroup });
  const sum = await session.send("Runtime.callFunctionOn", {
    objectId: objects.objectId,
    functionDeclaration: "function () { return this.reduce((sum, { buffer }) => sum + buffer.byteLength / 1e6, 0); }",
  });
  await session.send("Runtime.releaseObjectGroup", { objectGroup });
  return sum.result.value;
}

/** The driver's handles would keep each element that a test has looked at alive, as if the page had leaked it. */
const handles = [];
async function watchedApp(t) {
  const page = await app(t, PACED);
  page.setDefaultTimeout(120_000);
  for (const method of ["$", "waitForSelector", "waitForFunction"]) {
    const find = page[method].bind(page);
    page[method] = async (...query) => {
      handles.push(await find(...query));
      return handles.at(-1);
    };
  }
  return page;
}

async function usage(page) {
  await Promise.all(handles.splice(0).map((handle) => handle?.dispose()));
  const session = await page.createCDPSession();
  const pageWasm = await wasmMegabytes(session);
  const { usedSize } = await session.send("Runtime.getHeapUsage");
  // Nodes that wasm held are freed by finalisers, and so outlast one collection.
  for (let round = 0; round < 3; round++) {
    await session.send("HeapProfiler.collectGarbage");
    await sleep(100);
  }
  const { nodes, jsEventListeners } = await session.send("Memory.getDOMCounters");
  await session.detach();
  const megabytes = () => wasm_bindgen.initSync().memory.buffer.byteLength / 1e6;
  // An idle worker may end while it is being asked.
  const ofWorkers = await Promise.all(page.workers().map((worker) => worker.evaluate(megabytes).catch(() => 0)));
  return {
    heap: usedSize / 1e6,
    pageWasm,
    largestWorker: Math.max(...ofWorkers),
    workers: ofWorkers.length,
    nodes,
    listeners: jsEventListeners,
  };
}

/** By how much each may pass its most in the first half, beyond a tenth of that. */
const SLACK = { heap: 1, pageWasm: 0.5, largestWorker: 2, workers: 1, nodes: 100, listeners: 20 };

function assertLevel(t, samples) {
  const halves = [samples.slice(0, samples.length / 2), samples.slice(samples.length / 2)];
  const grown = Object.entries(SLACK).filter(([measure, slack]) => {
    const [early, late] = halves.map((half) => Math.max(...half.map((sample) => sample[measure])));
    t.diagnostic(`${measure}: at most ${early.toFixed(1)} in the first half, and ${late.toFixed(1)} in the second`);
    assert(early > 0, `${measure} was not measured`);
    return late > 1.1 * early + slack;
  });
  assert.deepEqual(grown, []);
}

const paceFor = (turn) => (0.5 + (turn % 23) / 10).toFixed(2);

test("200 starts and stops", async (t) => {
  const [page, samples] = [await watchedApp(t), []];
  for (let turn = 1; turn <= 200; turn++) {
    await startAndStop(page, (turn * 7) % 60);
    if (turn % 20) continue;
    await setPace(page, paceFor(turn));
    await runThrough(page);
    samples.push(await usage(page));
  }
  assertLevel(t, samples);
});

test(`${MINUTES} minutes of every kind of run`, async (t) => {
  const [page, samples, end] = [await watchedApp(t), [], Date.now() + MINUTES * 60_000];
  for (let turn = 0; Date.now() < end; turn++) {
    for (const [study, title, task] of [
      [`title = "Cycles"\nseed = ${turn}${neural()}`, "Cycles", "infer"],
      [`seed = ${turn}\n${LEARNING}`, "Learning", "learn"],
    ]) {
      await drop(page, "study.toml", study);
      await page.waitForFunction((title) => document.querySelector("h1").textContent === title, {}, title);
      await verb(page, task);
      assert.equal(await page.$(".result .problem"), null);
    }
    await drop(page, "study.toml", PACED);
    await see(page, "Paced");
    await editDuringRun(page, paceFor(turn));
    await startAndStop(page, 10);
    // Only early on, so that the workers then live long enough to show a leak.
    if (turn < 3) await killWorkers(page);
    await setPace(page, paceFor(turn + 1));
    await runThrough(page);
    samples.push(await usage(page));
    console.log(JSON.stringify(samples.at(-1)));
    // Now and then, long enough for idle workers to end.
    await sleep(turn % 3 ? 10_000 : 25_000);
  }
  t.diagnostic(`${samples.length} rounds`);
  assertLevel(t, samples);
});
