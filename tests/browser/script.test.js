// `isocline.run`: its result, its sameness everywhere, and its refusals.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open, rows, run } from "./harness.js";
import { DECAY, DECAY_DATA, FILES, grid, NOISY, neural, POPULATIONS } from "./studies.js";

test("a run gives tables, checks, times and a digest, as soon as the page has loaded", async (t) => {
  const result = await run(await open(t), DECAY, { files: FILES });
  const [k] = rows(result.tables.parameters);
  assert.deepEqual(Object.keys(k), ["name", "mean", "sd", "q2.5", "median", "q97.5", "rhat", "ess"]);
  assert(k["q2.5"] < 0.5 && 0.5 < k["q97.5"] && k.sd < 0.05, JSON.stringify(k));
  assert.equal(rows(result.tables.draws).length, 4000);
  assert(result.checks.length > 0 && result.checks.every(({ name, passed, message }) => name && passed && message));
  assert(Object.values(result.seconds).some((seconds) => seconds > 0));
  assert.match(result.digest, /^[0-9a-f]{16}$/);
  assert(result.megabytes > 1 && result.megabytes < 200);
});

test("a file may be bytes, and progress is told by stage", async (t) => {
  const page = await open(t);
  const { digest, stages } = await page.evaluate(
    async (study, data) => {
      const stages = new Set();
      const files = { "decay.csv": new TextEncoder().encode(`__${data}`).subarray(2) };
      const { digest } = await isocline.run(study, { files, onProgress: ({ stage }) => stages.add(stage) });
      return { digest, stages: [...stages].filter(Boolean) };
    },
    DECAY,
    DECAY_DATA,
  );
  assert.equal(digest, (await run(page, DECAY, { files: FILES })).digest);
  assert(stages.length > 0);
});

test("the digest is the same with 1, 2 and 5 workers and in Firefox, and differs with the seed", async (t) => {
  const [chrome, firefox] = [await open(t), await open(t, { browser: "firefox" })];
  const complaints = [];
  chrome.on("console", (message) => message.type() === "warn" && complaints.push(message.text()));
  for (const study of [NOISY, grid(0.05, 500), neural(), DECAY, ...POPULATIONS]) {
    const digest = async (page, workers, text = study) => (await run(page, text, { workers, files: FILES })).digest;
    const digests = [
      await digest(chrome, 1),
      await digest(chrome, 2),
      await digest(chrome, 5),
      await digest(firefox, 3),
    ];
    assert.equal(new Set(digests).size, 1, `${digests} for ${study}`);
    assert.notEqual(await digest(chrome, 5, `seed = 77\n${study}`), digests[0]);
  }
  assert.deepEqual(
    complaints.filter((text) => /WebAssembly|LinkError/.test(text)),
    [],
  );
});

test("runs that are started together each get their own answer", async (t) => {
  const page = await open(t);
  const studies = [NOISY, grid(0.1, 300), "model = 3", NOISY];
  const [a, b, c, d] = await page.evaluate(
    (studies) => Promise.all(studies.map((study) => isocline.run(study).then(({ digest }) => digest, String))),
    studies,
  );
  assert(a === d && a !== b && c.startsWith("Error"), `${[a, b, c, d]}`);
});

test("bad input rejects with its cause, and the next run works", async (t) => {
  const page = await open(t);
  const cases = [
    [DECAY.replace("-k*u", "-k*strat"), { files: FILES }, /line 1, column 9.*`strat`.*`start`/],
    [`${DECAY}drawz = 10`, { files: FILES }, /drawz.*draws/],
    [DECAY, {}, /decay\.csv/],
    [DECAY, { files: { "decay.csv": "t,x\n0,1\n1,oops\n2,3\n3,4\n" } }, /oops/],
    [DECAY.replace("start = 10", "start = 10; require k > 3"), { files: FILES }, /prior|require/],
    [`model = "x' = x^2; x(0) = 1"\n[simulate]\nuntil = 5`, {}, /blew up|blows up/],
    ["", {}, /model/],
    [7, {}, /must be a string/],
    [NOISY, { workers: 0 }, /workers/],
    [NOISY, { worker: 1 }, /no option `worker`/],
    [DECAY, { files: { "decay.csv": 3 } }, /string or a Uint8Array/],
  ];
  for (const [study, options, cause] of cases) await assert.rejects(run(page, study, options), cause);
  assert(rows((await run(page, NOISY)).tables.trajectory).length > 10);
});
