// Flows: training one beside JAX, and the slowest runs of the sbibm tasks.

import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { rows } from "../tools/browser.js";
import { study } from "./studies.js";
import { ours, peer } from "./timing.js";

/** @param {string} path */
const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");

/** Data for each sbibm task, from values inside its prior. */
const SIMULATED = /** @type {Record<string, string>} */ ({
  two_moons: "truth = { p1 = -0.8, p2 = -0.6 }\nrows = 1",
  gaussian_mixture: "truth = { p1 = 3, p2 = -1 }\nrows = 1",
  slcp: "truth = { p1 = 0.7, p2 = -2.9, p3 = -1, p4 = -0.9, p5 = 0.6 }\nrows = 1",
  sir: "truth = { beta = 0.6, gamma = 0.19 }\nuntil = 153\nevery = 17",
  lotka_volterra: "truth = { alpha = 0.7, beta = 0.1, gamma = 0.9, delta = 0.12 }\nuntil = 18.9\nevery = 2.1",
});

/**
 * Our held-out loss on one bank, JAX's, our seconds of training, and JAX's.
 * @param {number} seed
 */
async function besideJax(seed) {
  const data = '[data]\ntruth = { m = 0.3, h = 0.3 }\nrows = 20\n[infer]\ndesign = "fresh"\nindependent = true\n';
  const { result } = await ours(`seed = ${seed}\n${study("predator-prey")}\n${data}`, { repeats: 3 });
  const folder = mkdtempSync(join(tmpdir(), "isocline-"));
  writeFileSync(join(folder, "pairs.csv"), result.tables.bank);
  const jax = peer(`maf_jax ${join(folder, "pairs.csv")}`, 1);
  rmSync(folder, { recursive: true });
  const loss = Math.min(...rows(result.tables.loss).map((row) => row.validation));
  return [loss, Number(jax.loss), result.seconds.train, jax.seconds];
}

/** @type {import("./jobs.js").Jobs} */
export const JOBS = {
  // Both sides come near the best that the pairs allow, and one bank's held-out pairs can favour either by 0.01.
  async flow() {
    /** @type {number[][]} */
    const banks = [];
    for (let seed = 1; seed <= 5; seed++) banks.push(await besideJax(seed));
    const [loss, theirLoss, own, theirs] = [0, 1, 2, 3].map(
      (at) => banks.reduce((sum, bank) => sum + bank[at], 0) / banks.length,
    );
    assert(loss <= theirLoss, `Our held-out log likelihood is ${-loss}, and JAX's ${-theirLoss}.`);
    const better = banks.filter(([loss, theirLoss]) => loss <= theirLoss).length;
    const quality = `Held-out log likelihood ${(-loss).toFixed(3)} against ${(-theirLoss).toFixed(3)}; higher on ${better} of 5`;
    const job = "A flow on 10,000 pairs, mean of five banks";
    return [{ job, against: "sbi's flow in JAX", theirs, ours: own, target: 2, quality }];
  },

  async sbibm() {
    const timed = [];
    for (const file of readdirSync(new URL("sbibm", import.meta.url))) {
      const task = file.replace(".toml", "");
      const text = `${read(`sbibm/${file}`).replace(/file = .*/, SIMULATED[task])}simulations = 100000\n`;
      const { seconds, result } = await ours(text, { workers: 2, repeats: 1 });
      timed.push({ job: `${task}, 100,000 simulations, two workers`, ours: seconds, megabytes: result.megabytes });
    }
    return timed;
  },
};
