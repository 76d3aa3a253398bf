// Isocline against itself: on two workers, on the page and on the command line.

import assert from "node:assert/strict";
import { measured } from "./jobs.js";
import { changed, community, cycles, GRID, NEURAL_ODE, ring, SERIES, SWEEP, study } from "./studies.js";
import { inTurn, onCommandLine, onPage, ours } from "./timing.js";

const WARM_UP = changed(GRID, { until: 100 });
const POSTERIOR = cycles("m = 0.326, h = 0.248");

/** @type {[job: string, text: string, verb: string][]} */
const FEATURES = [
  ["The grid", GRID, "simulate"],
  ["The stiff network", study("stiff"), "simulate"],
  ["Equations to a posterior", POSTERIOR, "infer"],
  ["Lynx-hare", study("lynx-hare"), "infer"],
  ["The UDE", study("missing-term"), "learn"],
  ["A sweep of 8 posteriors", SWEEP, "sweep"],
];

/**
 * @param {string} job
 * @param {string} text
 */
async function onTwo(job, text, { target = 1.6, repeats = 3, warm = false } = {}) {
  const [one, two] = await inTurn(text, [1, 2], { repeats, before: warm ? WARM_UP : undefined });
  assert.equal(one.result.digest, two.result.digest);
  const times = { against: "One worker", theirs: one.seconds, ...measured(two), first: undefined };
  return { job: `${job}, on two workers${warm ? " already running" : ""}`, ...times, target, quality: "Same digest" };
}

/** @type {import("./jobs.js").Jobs} */
export const JOBS = {
  cores: async () => [
    await onTwo("The grid", GRID, { target: 1.7, repeats: 7 }),
    await onTwo("The grid", GRID, { target: 1.7, repeats: 5, warm: true }),
  ],

  parts: async () => [
    await onTwo("Runs: a longer community", changed(community(20), { until: 1500 })),
    await onTwo("Chains: 20 unknowns", ring(20, 20)),
    await onTwo("Flows: equations to a posterior", POSTERIOR),
    await onTwo("Networks: a posterior from a stochastic series", SERIES, { repeats: 1 }),
    await onTwo("Members: the Neural ODE", NEURAL_ODE, { repeats: 1 }),
    await onTwo("Cases: the sweep", SWEEP),
  ],

  async ways() {
    const timed = [];
    for (const [job, text, verb] of FEATURES) {
      const script = await ours(text, { workers: 2 });
      const [command, page] = [onCommandLine(text), await onPage(text, verb)];
      const base = { against: "A script, both on two cores", theirs: script.seconds };
      const quality = command.digest === script.result.digest ? "Same digest" : "";
      timed.push({ job: `${job}, on the command line`, ...base, ours: command.seconds, target: 1, quality });
      timed.push({ job: `${job}, on the page`, ...base, ours: page.seconds });
    }
    return timed;
  },
};
