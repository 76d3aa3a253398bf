// Models other than the papers', each against a peer that was written for it alone.

import assert from "node:assert/strict";
import { rows } from "../tools/browser.js";
import { geometricMean, measured } from "./jobs.js";
import { community, study } from "./studies.js";
import { ours, peer } from "./timing.js";

/**
 * Both sides must record states of the same mean square, within `tolerance`.
 * @param {string} job
 * @param {string} text
 * @param {string} script
 * @param {number} tolerance
 */
async function compare(job, text, script, tolerance) {
  const [numba, timing] = [peer(script), await ours(text)];
  const later = rows(timing.result.tables.bank).filter((row) => row.time > 0);
  const states = later.flatMap((row) => Object.values(row).slice(3));
  const gap = Math.abs(states.reduce((sum, state) => sum + state ** 2, 0) / states.length / numba.level - 1);
  assert(gap < tolerance, `${job}: the states' mean square is ${gap} away from Numba's.`);
  const quality = `Mean squares differ by ${gap.toExponential(0)}`;
  return { job, against: "Numba", theirs: numba.seconds, ...measured(timing), quality };
}

/** @type {import("./jobs.js").Jobs} */
export const JOBS = {
  async models() {
    const timed = [
      await compare("A scalar SDE full of `exp` and `sin`", study("ripples"), "models_numba ripples", 0.05),
      await compare("A 3-state epidemic", study("epidemic"), "models_numba epidemic", 0.01),
      await compare("A 20-species community", community(20), "models_numba community", 0.01),
    ];
    return [...timed.map((row) => ({ ...row, target: 1 })), geometricMean(timed, 2)];
  },

  async populations() {
    const timed = [
      await compare("An epidemic as exact jumps", study("jumps"), "populations_numba jumps", 0.01),
      await compare("Ricker's map with noise", study("ricker"), "populations_numba ricker", 0.02),
    ];
    return timed.map((row) => ({ ...row, target: 2 }));
  },

  async stiff() {
    return [await compare("A stiff network of 8 reactants", study("stiff"), "stiff_numba", 1e-5)];
  },
};
