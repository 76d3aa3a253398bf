// Runs the jobs that are named, or all of them, and prints one table. See docs/benchmarks.md.

import { cpus } from "node:os";
import { JOBS } from "./jobs.js";
import { CAN_PIN } from "./timing.js";

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(JOBS);
const unknown = chosen.find((name) => !Object.hasOwn(JOBS, name));
if (unknown) {
  console.error(`There is no job "${unknown}". The jobs are: ${Object.keys(JOBS).join(", ")}.`);
  process.exit(2);
}

/** @param {number} value */
const figure = (value) => Number(value.toPrecision(3)).toLocaleString("en", { maximumSignificantDigits: 3 });

console.log(`${cpus().length} cores of ${cpus()[0].model}${CAN_PIN ? "" : "; nothing is confined to one core"}\n`);
console.log("| Job | Against | Theirs | Ours | Ratio | Target | Worker | Quality |\n|---|---|---|---|---|---|---|---|");
for (const name of chosen) {
  // The other jobs' figures are worth having even if one fails.
  const timed = await JOBS[name]().catch((error) => {
    console.error(`The job "${name}" failed: ${error.message}`);
    process.exitCode = 1;
    return [];
  });
  for (const { job, against, theirs = Number.NaN, ours, unit = "s", target, megabytes, quality } of timed) {
    const ratio = theirs / ours;
    const goal = target ? `${target}${ratio < target ? ", missed" : ""}` : "";
    const times = [theirs, ours].map((time) => (time ? `${figure(time)} ${unit}` : ""));
    const memory = megabytes ? `${Math.ceil(megabytes)} MB` : "";
    console.log(`| ${[job, against, ...times, ratio ? figure(ratio) : "", goal, memory, quality ?? ""].join(" | ")} |`);
  }
}
