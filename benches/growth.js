// How time and memory grow with the size of a job. Ten times the size should cost at most twelve times as much.

import { measured, mixing } from "./jobs.js";
import { changed, community, cycles, example, ring, study } from "./studies.js";
import { ours } from "./timing.js";

/**
 * @param {string} job
 * @param {string} what
 * @param {[number, number]} sizes
 * @param {(size: number) => string} write
 * @returns {Promise<import("./jobs.js").Row>}
 */
async function grow(job, what, sizes, write, repeats = 3) {
  const [small, large] = [await ours(write(sizes[0]), { repeats }), await ours(write(sizes[1]), { repeats })];
  const [fewer, more] = sizes.map((size) => size.toLocaleString("en"));
  const mixed = [small, large].map(({ result }) => (result.tables.parameters ? mixing(result).quality : ""));
  return {
    job: `${job}: ${more} ${what}`,
    against: `${fewer} ${what}`,
    theirs: small.seconds,
    ...measured(large),
    first: undefined,
    most: 12 ** Math.log10(sizes[1] / sizes[0]),
    quality: [`Memory × ${(large.result.megabytes / small.result.megabytes).toFixed(1)}`, mixed[1]]
      .filter(Boolean)
      .join(", "),
  };
}

/** @param {number} years */
const census = (years) =>
  example("great-tits").replace(
    /text = """.*?"""/s,
    `truth = { r = 0.7, K = 200, sigma = 0.27 }\nuntil = ${years}\nevery = 1`,
  );

const EPIDEMIC = changed(study("epidemic"), { until: 1000, every: 10 });

/** @type {import("./jobs.js").Jobs} */
export const JOBS = {
  growth: async () => [
    await grow("The epidemic", "runs", [256, 2601], (runs) => changed(EPIDEMIC, { grid: 0.3 / (Math.sqrt(runs) - 1) })),
    await grow("The epidemic", "time points", [100, 10_000], (points) =>
      changed(EPIDEMIC, { grid: 0.05, every: 1000 / points }),
    ),
    await grow("The stiff network", "time points", [100, 10_000], (points) =>
      changed(study("stiff"), { grid: 0.25, every: 320 / points }),
    ),
    await grow("A ring of species", "states", [2, 20], (states) =>
      changed(community(states, 2), { until: 2000, every: 100 }),
    ),
    await grow("An exact posterior", "rows", [20, 2000], (rows) => ring(2, rows), 1),
    await grow("An exact posterior", "unknowns", [2, 20], (unknowns) => ring(unknowns, 20), 1),
    await grow("A neural posterior", "rows", [20, 2000], (rows) => cycles("m = 0.326, h = 0.248", rows), 1),
    // Both a filter's particles and the length of its runs must grow with the rows.
    { ...(await grow("A particle filter's posterior", "rows", [30, 300], census, 1)), most: 120 },
  ],
};
