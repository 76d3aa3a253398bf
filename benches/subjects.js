// Studies with many unknowns, and data for them that are the same in every run.

import { each, example } from "./studies.js";

/** Standard normal numbers, by Box and Muller's transform on Park and Miller's generator. */
function normals() {
  const MODULUS = 2 ** 31 - 1;
  let state = 123_456_789;
  const uniform = () => {
    state = (48_271 * state) % MODULUS;
    return state / MODULUS;
  };
  return () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
}

/** @param {number[]} cells */
const line = (cells) => cells.map((cell) => Number(cell.toPrecision(6))).join(",");

const SAMPLING_HOURS = [0.25, 0.5, 1, 2, 3.5, 5, 7, 9, 12, 24];

/**
 * The theophylline study with so many subjects, drawn from the population that its real data give.
 * @param {number} count
 */
export function subjects(count) {
  const normal = normals();
  const table = each(count, (subject) => {
    const [ka, clearance, volume] = [0.456 + 0.683 * normal(), -3.22 + 0.302 * normal(), -0.781 + 0.159 * normal()].map(
      Math.exp,
    );
    const [dose, ke] = [4.5 + 0.7 * normal(), clearance / volume];
    /** @param {number} time */
    const level = (time) => ((dose * ka) / (volume * (ka - ke))) * (Math.exp(-ke * time) - Math.exp(-ka * time));
    return SAMPLING_HOURS.map((time) => line([subject + 1, dose, time, level(time) + 0.745 * normal()])).join("\n");
  });
  const text = example("theophylline");
  const replaced = text.replace(/^text = """.*?"""/ms, `text = """\nSubject,Dose,Time,conc\n${table}\n"""`);
  if (replaced === text) throw new Error("The theophylline study has no rows to replace.");
  return replaced;
}

/**
 * Logistic growth in so many flasks, each with an unknown start and 20 rows.
 * @param {number} count
 */
export function replicates(count) {
  const normal = normals();
  const [rate, capacity, noise] = [0.8, 10, 0.1];
  const table = each(count, (flask) => {
    const start = Math.exp(0.5 * normal());
    return each(20, (row) => {
      const time = (10 * row) / 19;
      const size = capacity / (1 + (capacity / start - 1) * Math.exp(-rate * time));
      return `r${flask},${line([time, size + noise * normal()])}`;
    });
  });
  return `model = """
x' = r*x*(1 - x/K)
x(0) ~ lognormal(0, 1)
r ~ lognormal(0, 1); K ~ lognormal(2, 1); s ~ lognormal(-2, 1)
observe x ~ normal(x, s)
"""
[data]\ntext = """\nreplicate,t,x\n${table}\n"""\n[infer]\n`;
}

/**
 * One state that is fed by so many bumps of unknown height, with four rows for each.
 * @param {number} count
 */
export function bumps(count) {
  const normal = normals();
  return `model = """
x' = ${each(count, (i) => `a${i}*exp(-(t - ${i + 0.5})^2)`, " + ")} - 0.5*x
x(0) = 0
${each(count, (i) => `a${i} ~ normal(0, 1)`)}
observe x ~ normal(x, 0.05)
"""
[data]
truth = { ${each(count, (i) => `a${i} = ${normal().toFixed(3)}`, ", ")} }
until = ${count}
rows = ${4 * count}
[infer]\n`;
}
