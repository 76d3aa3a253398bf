// Posteriors of random series and of many subjects: effective draws a second against a peer's, and how cost grows.

import assert from "node:assert/strict";
import { rows } from "../tools/browser.js";
import { geometricMean, measured, mixing } from "./jobs.js";
import { example, study } from "./studies.js";
import { bumps, replicates, subjects } from "./subjects.js";
import { ours, peer } from "./timing.js";

const MOST_MEGABYTES = 300;
/** In sds. The peers' own means are good to about a fifth of this. */
const MOST_GAP = 0.3;

/**
 * Times a posterior, which must pass its checks within the memory that a worker may have.
 * @param {string} text
 * @param {Parameters<typeof ours>[1]} options
 */
async function sound(text, options = { repeats: 3 }) {
  const timing = await ours(text, options);
  const { checks, megabytes } = timing.result;
  const failed = checks.filter((check) => !check.passed).map((check) => check.name);
  assert.deepEqual(failed, [], `Checks failed: ${failed}.`);
  assert(megabytes < MOST_MEGABYTES, `A worker took ${megabytes} MB.`);
  return { ...timing, ...mixing(timing.result) };
}

/**
 * The time that each side takes for 1,000 effective draws. Their means must agree.
 * @param {string} job
 * @param {Awaited<ReturnType<typeof sound>>} timing
 * @param {string} against
 * @param {ReturnType<typeof peer>} theirs
 * @returns {import("./jobs.js").Row}
 */
function perDraws(job, timing, against, theirs) {
  const means = new Map(rows(timing.result.tables.parameters).map((row) => [row.name, row.mean]));
  const gaps = Object.keys(theirs.mean).map((name) => Math.abs(means.get(name) - theirs.mean[name]) / theirs.sd[name]);
  const gap = Math.max(...gaps);
  assert(gap < MOST_GAP, `${job}: the means of ${Object.keys(theirs.mean)} are ${gaps} sd from the peer's.`);
  return {
    job: `${job}, per 1,000 effective draws`,
    against,
    theirs: (1000 * theirs.seconds) / theirs.least_ess,
    ...measured(timing),
    ours: (1000 * timing.seconds) / timing.ess,
    quality: `ESS ${Math.round(timing.ess)}; means within ${gap.toFixed(2)} sd`,
  };
}

/** @type {import("./jobs.js").Jobs} */
export const JOBS = {
  async particle() {
    const timed = [];
    for (const [job, text, name] of [
      ["Influenza as jumps", example("influenza-jumps"), "flu"],
      ["Great tits as a map", example("great-tits"), "parus"],
      ["Lynx and hare with noise", study("noisy-lynx-hare"), "lynx_hare"],
    ]) {
      timed.push(perDraws(job, await sound(text), "PMMH in Numba", peer(`pmmh_numba ${name}`, 1)));
    }
    return [...timed.map((row) => ({ ...row, target: 3 })), geometricMean(timed, 8)];
  },

  async subjects() {
    const real = await sound(example("theophylline"));
    const [few, many] = [await sound(subjects(12)), await sound(subjects(120), { repeats: 1 })];
    /** @type {(job: string, text: string) => Promise<import("./jobs.js").Row>} */
    const withinLimit = async (job, text) => {
      const timing = await sound(text, { workers: 2, repeats: 3 });
      return { job, against: "The limit", theirs: 5, ...measured(timing), target: 1, quality: timing.quality };
    };
    const scaled = [
      {
        job: "120 simulated subjects",
        against: "12 subjects",
        theirs: few.seconds,
        ...measured(many),
        most: 20,
        quality: many.quality,
      },
      await withinLimit("100 replicates, each with its own start, on two workers", replicates(100)),
      await withinLimit("50 unknowns of one equation, on two workers", bumps(50)),
    ];
    return [{ ...perDraws("Theophylline", real, "Stan", peer("theophylline_stan", 1)), target: 10 }, ...scaled];
  },
};
