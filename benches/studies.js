// The texts of the studies that are timed: files under studies/, and those too long to write out.

import { readFileSync } from "node:fs";

/** @param {string} name */
export const study = (name) => readFileSync(new URL(`studies/${name}.toml`, import.meta.url), "utf8");

/** @param {string} name */
export const example = (name) => readFileSync(new URL(`../examples/${name}.toml`, import.meta.url), "utf8");

export const GRID = `${study("predator-prey")}\n[simulate]\ngrid = 0.02\nuntil = 5000\n`;

/** @param {string} truth */
export const cycles = (truth, rows = 20) =>
  `${study("predator-prey")}\n[data]\ntruth = { ${truth} }\nrows = ${rows}\n[infer]\n`;

/**
 * A study with other values for some of its keys.
 * @param {string} text
 * @param {Record<string, number>} values
 */
export const changed = (text, values) =>
  text.replace(/^(\w+) = [\d.]+$/gm, (line, key) => (key in values ? `${key} = ${values[key]}` : line));

/**
 * @param {number} count
 * @param {(index: number) => string} write
 */
export const each = (count, write, between = "\n") =>
  Array.from({ length: count }, (_, index) => write(index)).join(between);

/**
 * Species that compete in a noisy world, each with `rivals` of them, itself included. As in peers/models_numba.py.
 * @param {number} species
 */
export function community(species, rivals = species) {
  /** @type {(i: number, j: number) => string} */
  const term = (i, j) => (i === j ? `x${j}` : `${(0.05 + 0.04 * Math.sin(i + 2 * j * j + 1)).toFixed(6)}*x${j}`);
  /** @param {number} i */
  const crowding = (i) => each(rivals, (offset) => term(i, (i + offset) % species), " - ");
  return `model = """
${each(species, (i) => `x${i}' = x${i}*(growth - ${crowding(i)}) + sigma*x${i}*noise(); x${i}(0) = 0.1`)}
growth ~ uniform(1, 1.3); sigma ~ uniform(0, 0.3)
"""
[solver]\nstep = 0.01\n[simulate]\ngrid = 0.02\nuntil = 500\nevery = 25\n`;
}

/**
 * Ten species in a ring, with an exact likelihood. Of their 20 growth rates and capacities, `unknowns` are inferred.
 * @param {number} unknowns
 * @param {number} rows
 */
export function ring(unknowns, rows) {
  /** @param {number} i */
  const constants = (i) => each(2, (at) => `${"rK"[at]}${i} ${2 * i < unknowns ? "~ lognormal(0, 0.5)" : "= 1"}`);
  return `model = """
${each(10, (i) => `x${i}' = r${i}*x${i}*(1 - (x${i} + 0.3*x${(i + 1) % 10})/K${i}); x${i}(0) = ${(i + 1) / 100}`)}
${each(10, constants)}
${each(10, (i) => `observe y${i} ~ normal(x${i}, 0.05)`)}
"""
[data]\nuntil = 10\nevery = ${10 / rows}\n[infer]\n`;
}

/** A noisy population, counted 21 times: a series for neural inference, with no cycle to summarise. */
export const SERIES = `model = """
x' = r*x*(1 - x/K) + s*x*noise(); x(0) = 10
r ~ uniform(0.1, 1); K ~ lognormal(log(500), 0.5); s ~ uniform(0, 0.2)
observe x ~ lognormal(log(x), 0.03)
"""
[data]\ntruth = { r = 0.5, K = 600, s = 0.08 }\nuntil = 20\nevery = 1\n[infer]\nmethod = "neural"\n`;

/** Exact posteriors for 8 sets of simulated data. */
export const SWEEP = `${ring(2, 20)}[sweep]\nrepeats = 4\nvary = { "data.truth.r0" = [0.8, 1.2] }\n`;

export const NEURAL_ODE = study("missing-term")
  .replace(/x' = .*?(?=x\(0\))/s, "x' = f\ny' = g\nf, g = nn(x, y, hidden = [100, 100, 100], activation = rbf)\n")
  .replace("0.35", "0.5");
