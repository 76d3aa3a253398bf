// Where a study's time goes in Chromium: the functions that the workers spend most of it in.
//
//   make site && node benches/profile.js study.toml
//
// It needs the names that `make site` keeps and `make dist` strips. Generated kernels show as `wasm-function[N]`.

import { readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { launch, run, serve } from "../tools/browser.js";

const SHOWN = 25;
const [path] = process.argv.slice(2);
const study = readFileSync(path, "utf8");
const data = study.match(/^file = "(.*)"/m)?.[1];
const files = data ? { [data]: readFileSync(join(dirname(path), data), "utf8") } : {};

const [site, browser] = await Promise.all([serve(), launch()]);
const page = await browser.newPage();
await page.goto(site.url);
// A first run starts the workers and lets V8 optimise them. Another seed keeps the second from reusing its stages.
await run(page, `seed = 999\n${study.replace(/^seed = .*/m, "")}`, { files, workers: 1 });
const sessions = page.workers().map((worker) => worker.client);
for (const session of sessions) {
  await session.send("Profiler.enable");
  await session.send("Profiler.start");
}
const { seconds, megabytes } = await run(page, study, { files, workers: 1 });

/** @type {Map<string, number>} */
const samples = new Map();
for (const session of sessions) {
  for (const { callFrame, hitCount = 0 } of (await session.send("Profiler.stop")).profile.nodes) {
    const name = callFrame.functionName.replace(/::h[0-9a-f]{16}$|\[[0-9a-f]{8,}\]/g, "");
    if (name !== "(idle)") samples.set(name, (samples.get(name) ?? 0) + hitCount);
  }
}
const total = [...samples.values()].reduce((sum, count) => sum + count);
console.log(basename(path), seconds, `${Math.ceil(megabytes)} MB`);
for (const [name, count] of [...samples].sort(([, a], [, b]) => b - a).slice(0, SHOWN)) {
  console.log(`${((100 * count) / total).toFixed(1).padStart(5)}%  ${name.slice(0, 140)}`);
}
await browser.close();
site.close();
