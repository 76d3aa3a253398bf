// The benchmarks. A job times a peer and Isocline one after the other, and fails unless ours did the work asked of it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { rows } from "../tools/browser.js";
import { cycles, GRID, NEURAL_ODE, study } from "./studies.js";
import { ours, peer, pin, printedBy } from "./timing.js";

/**
 * @typedef {object} Row
 * @property {string} job
 * @property {string} [against]
 * @property {number} [theirs]
 * @property {number} ours
 * @property {number} [first] Our time on a page that has run nothing yet.
 * @property {string} [unit] Of the two times; seconds unless given.
 * @property {number} [target] The least ratio of their time to ours that will do.
 * @property {number} [most] For growth: the greatest ratio of our time to theirs that will do.
 * @property {number} [megabytes]
 * @property {string} [quality]
 */

/** @typedef {Record<string, () => Promise<Row[]>>} Jobs */

/** @param {Awaited<ReturnType<typeof ours>>} timing */
export const measured = ({ seconds, first, result }) => ({ ours: seconds, first, megabytes: result.megabytes });

/**
 * How well the chains mixed, which must be well enough for their time to count.
 * @param {Isocline.Result} result
 */
export function mixing({ tables }) {
  const parameters = rows(tables.parameters);
  const [ess, rhat] = [Math.min(...parameters.map((row) => row.ess)), Math.max(...parameters.map((row) => row.rhat))];
  assert(ess >= 1000 && rhat < 1.01, `The chains did not mix: ESS ${ess}, R-hat ${rhat}.`);
  return { ess, quality: `ESS ${Math.round(ess)}, R-hat ${rhat.toFixed(3)}` };
}

/**
 * The row for several rows together.
 * @param {Row[]} timed
 * @param {number} target
 * @returns {Row}
 */
export function geometricMean(timed, target) {
  /** @param {"ours" | "theirs"} side */
  const mean = (side) => timed.reduce((product, row) => product * Number(row[side]), 1) ** (1 / timed.length);
  const { against } = timed[0];
  return { job: "Those three, as a geometric mean", against, theirs: mean("theirs"), ours: mean("ours"), target };
}

/**
 * The error of a forecast of missing-term.toml after its training window, as the peer measures its own.
 * @param {Isocline.Result} result
 */
async function forecastError({ tables }, cut = 3.5) {
  const model = study("missing-term").match(/\[data\]\n(model = """.*?""")/s)?.[1];
  const truth = await ours(`${model}\n[solver]\ntolerance = 1e-10\n[simulate]\nuntil = 20\nevery = 0.1`, {
    repeats: 1,
  });
  const expected = rows(truth.result.tables.trajectory);
  const errors = rows(tables.forecast).flatMap(({ time, x, y }, row) =>
    time > cut + 0.05 ? [x - expected[row].x, y - expected[row].y] : [],
  );
  return Math.hypot(...errors) / Math.sqrt(errors.length);
}

/** @type {Jobs} */
export const JOBS = {
  async grid() {
    const [numba, timing] = [peer("grid_numba"), await ours(GRID)];
    const found = rows(timing.result.tables.bank).length;
    assert(Math.abs(found / numba.cycles - 1) < 0.03, `${found} cycles against Numba's ${numba.cycles}.`);
    const quality = `${found} cycles against ${numba.cycles}`;
    return [
      { job: "The 231-point grid", against: "Numba", theirs: numba.seconds, ...measured(timing), target: 2, quality },
    ];
  },

  async posterior() {
    const [first, second] = [cycles("m = 0.326, h = 0.248"), cycles("m = 0.3, h = 0.3")];
    const [whole, again] = [await ours(first), await ours(second, { before: first })];
    const [{ quality }, { quality: qualityAgain }] = [mixing(whole.result), mixing(again.result)];
    const sbi = peer("nle_sbi", 1);
    return [
      { job: "Equations to a posterior", against: "sbi", theirs: sbi.seconds, ...measured(whole), target: 40, quality },
      {
        job: "New data on a trained flow",
        against: "sbi's sampling",
        theirs: sbi.sample,
        ...measured(again),
        target: 150,
        quality: qualityAgain,
      },
    ];
  },

  async learn() {
    const usual = study("missing-term");
    const phases =
      '[{ optimiser = "adam", steps = 20000, rate = 1e-3 }, { optimiser = "rmsprop", steps = 5000, rate = 1e-3 }]';
    const small = usual.replaceAll("nn(x, y)", "nn(x, y, hidden = [10, 10, 10], activation = relu)");
    const paper = `${small}ensemble = 1\nscaled = false\nformulas = false\nphases = ${phases}\n`;
    const diffrax = peer("ude_diffrax", 1);
    /** @type {(job: string, text: string, target: number, allowed?: number) => Promise<Row>} */
    const compare = async (job, text, target, allowed = Infinity) => {
      const timing = await ours(text);
      const errors = [await forecastError(timing.result), diffrax.forecast_rmse];
      assert(errors[0] <= allowed, `The forecast's RMSE is ${errors[0]}.`);
      const quality = `Forecast RMSE ${errors.map((error) => error.toPrecision(2)).join(" against ")}`;
      return { job, against: "diffrax", theirs: diffrax.seconds, ...measured(timing), target, quality };
    };
    return [
      await compare("A UDE, with ensemble and formulas", usual, 25, 0.15),
      await compare("The paper's UDE recipe", paper, 2),
    ];
  },

  async wide() {
    const timing = await ours(NEURAL_ODE, { repeats: 1 });
    const quality = `Forecast RMSE ${(await forecastError(timing.result, 5)).toPrecision(2)}`;
    return [{ job: "A Neural ODE of 3 × 100 units", ...measured(timing), quality }];
  },

  async exact() {
    const [stan, timing] = [peer("nuts_stan", 1), await ours(study("lynx-hare"))];
    const { ess, quality } = mixing(timing.result);
    const [theirs, own] = [(1000 * stan.seconds) / stan.least_ess, (1000 * timing.seconds) / ess];
    const job = "Lynx-hare, per 1,000 effective draws";
    return [{ job, against: "Stan", theirs, ...measured(timing), ours: own, target: 5, quality }];
  },

  async layer() {
    // The dev profile is fully optimised, and `make test` has already built dfdx in it.
    const command = ["cargo", "bench", "--quiet", "--profile", "dev", "--bench", "layer"];
    pin(Infinity);
    execFileSync(command[0], [...command.slice(1), "--no-run"], { stdio: "inherit" });
    pin(1);
    const { dfdx, seconds, peak } = printedBy(command);
    const quality = `The core's peak is ${(peak / 1e9).toFixed(1)} vector operations a nanosecond`;
    return [
      {
        job: "A flow's layer, natively",
        against: "dfdx",
        theirs: dfdx * 1e6,
        ours: seconds * 1e6,
        unit: "µs",
        quality,
      },
    ];
  },
};
