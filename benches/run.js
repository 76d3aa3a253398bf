// Runs the jobs that are named, or all of them, and prints one table. See docs/benchmarks.md.

import { cpus } from "node:os";
import { JOBS as FLOWS } from "./flows.js";
import { JOBS as GROWTH } from "./growth.js";
import { JOBS as PAPERS } from "./jobs.js";
import { JOBS as MODELS } from "./models.js";
import { JOBS as PAGE } from "./page.js";
import { JOBS as POSTERIORS } from "./posteriors.js";
import { JOBS as QUESTIONS } from "./questions.js";
import { CAN_PIN, finish } from "./timing.js";
import { JOBS as WAYS } from "./ways.js";

const { grid, ...others } = PAPERS;
/** @type {import("./jobs.js").Jobs} */
const JOBS = { grid, ...MODELS, ...others, ...POSTERIORS, ...QUESTIONS, ...FLOWS, ...WAYS, ...GROWTH, ...PAGE };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(JOBS);
const unknown = chosen.find((name) => !Object.hasOwn(JOBS, name));
if (unknown) {
  console.error(`There is no job "${unknown}". The jobs are: ${Object.keys(JOBS).join(", ")}.`);
  process.exit(2);
}

/** @param {number} value */
const figure = (value) => Number(value.toPrecision(3)).toLocaleString("en", { maximumSignificantDigits: 3 });

console.log(`${cpus().length} cores of ${cpus()[0].model}${CAN_PIN ? "" : "; nothing is confined to one core"}\n`);
console.log(
  `| \`JOBS\` | Work | Against | Theirs | Ours | Ratio | Target | First run | Worker | Quality |\n${"|---".repeat(10)}|`,
);
const lengths = [];
for (const name of chosen) {
  const began = performance.now();
  // The other jobs' figures are worth having even if one fails.
  const timed = await JOBS[name]().catch((error) => {
    console.error(`The job "${name}" failed: ${error.message}`);
    process.exitCode = 1;
    return [];
  });
  lengths.push(`${name} ${Math.round((performance.now() - began) / 1000)}`);
  for (const row of timed) {
    const { job, against, theirs = Number.NaN, ours, first, unit = "s", target, most, megabytes, quality } = row;
    const ratio = most ? `Costs × ${figure(ours / theirs)}` : theirs ? figure(theirs / ours) : "";
    const missed = most ? ours / theirs > most : target && theirs / ours < target;
    const goal = `${most ? `At most ${figure(most)}` : (target ?? "")}${missed ? ", **missed**" : ""}`;
    const [cold, ...times] = [first, theirs, ours].map((time) => (time ? `${figure(time)} ${unit}` : ""));
    const memory = megabytes ? `${Math.ceil(megabytes)} MB` : "";
    const cells = [row === timed[0] ? `\`${name}\`` : "", job, against, ...times, ratio, goal, cold, memory, quality];
    console.log(`| ${cells.join(" | ")} |`);
  }
}
console.log(`\nSeconds that each job took: ${lengths.join(", ")}.`);
await finish();
