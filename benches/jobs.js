// The benchmarks. A job times a peer and Isocline one after the other, and fails unless ours did the work asked of it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { rows } from "../tools/browser.js";
import { ours, peer, pin, printedBy } from "./timing.js";

/**
 * @typedef {object} Row
 * @property {string} job
 * @property {string} against
 * @property {number} theirs
 * @property {number} ours
 * @property {string} [unit] Of the two times; seconds unless given.
 * @property {number} [target] The least ratio of their time to ours that will do.
 * @property {number} [megabytes]
 * @property {string} [quality]
 */

/** @param {string} name */
const study = (name) => readFileSync(new URL(`studies/${name}.toml`, import.meta.url), "utf8");

const GRID = `${study("predator-prey")}\n[simulate]\ngrid = 0.02\nuntil = 5000\n`;

/** @param {string} truth */
const cycles = (truth) => `${study("predator-prey")}\n[data]\ntruth = { ${truth} }\nrows = 20\n[infer]\n`;

/** @param {Awaited<ReturnType<typeof ours>>} timing */
const measured = ({ seconds, result }) => ({ ours: seconds, megabytes: result.megabytes });

/**
 * How well the chains mixed, which must be well enough for their time to count.
 * @param {Isocline.Result} result
 */
function mixing({ tables }) {
  const parameters = rows(tables.parameters);
  const [ess, rhat] = [Math.min(...parameters.map((row) => row.ess)), Math.max(...parameters.map((row) => row.rhat))];
  assert(ess >= 1000 && rhat < 1.01, `The chains did not mix: ESS ${ess}, R-hat ${rhat}.`);
  return { ess, quality: `ESS ${Math.round(ess)}, R-hat ${rhat.toFixed(3)}` };
}

/** @type {Record<string, () => Promise<Row[]>>} */
export const JOBS = {
  async grid() {
    const [numba, timing] = [peer("grid_numba"), await ours(GRID)];
    const found = rows(timing.result.tables.bank).length;
    assert(Math.abs(found / numba.cycles - 1) < 0.03, `${found} cycles against Numba's ${numba.cycles}.`);
    const quality = `${found} cycles against ${numba.cycles}`;
    return [
      { job: "The 231-point grid", against: "Numba", theirs: numba.seconds, ...measured(timing), target: 1.5, quality },
    ];
  },

  async cores() {
    const [one, two] = [await ours(GRID, { workers: 1, cores: 2 }), await ours(GRID, { workers: 2 })];
    assert.equal(one.result.digest, two.result.digest);
    const job = "The grid on two workers";
    return [{ job, against: "One worker", theirs: one.seconds, ...measured(two), target: 1.7, quality: "Same digest" }];
  },

  async posterior() {
    const [first, second] = [cycles("m = 0.326, h = 0.248"), cycles("m = 0.3, h = 0.3")];
    const [whole, again] = [await ours(first), await ours(second, { before: first })];
    const [{ quality }, { quality: qualityAgain }] = [mixing(whole.result), mixing(again.result)];
    const sbi = peer("nle_sbi", 1);
    return [
      { job: "Equations to a posterior", against: "sbi", theirs: sbi.seconds, ...measured(whole), target: 15, quality },
      {
        job: "New data on a trained flow",
        against: "sbi's sampling",
        theirs: sbi.sample,
        ...measured(again),
        quality: qualityAgain,
      },
    ];
  },

  async layer() {
    // The dev profile is fully optimised, and `make test` has already built dfdx in it.
    const command = ["cargo", "bench", "--quiet", "--profile", "dev", "--bench", "layer"];
    pin(Infinity);
    execFileSync(command[0], [...command.slice(1), "--no-run"], { stdio: "inherit" });
    pin(1);
    const { dfdx, seconds } = printedBy(command);
    return [{ job: "A flow's layer, natively", against: "dfdx", theirs: dfdx * 1e6, ours: seconds * 1e6, unit: "µs" }];
  },
};
