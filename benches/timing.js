// Times a peer's script, and a study in Chromium, each confined to the same core.

import { execFileSync } from "node:child_process";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { launch, ROOT, serve } from "../tools/browser.js";

const REPEATS = 3;
/** Only Linux has `taskset`. Elsewhere nothing is confined. */
export const CAN_PIN = process.platform === "linux";
const CORES = availableParallelism();
const CACHE = process.env.CACHE ?? "";

/**
 * Confines this process, and all that it starts from now on, to its first cores.
 * @param {number} cores
 */
export function pin(cores) {
  if (CAN_PIN) execFileSync("taskset", ["-acp", `0-${Math.min(cores, CORES) - 1}`, String(process.pid)]);
}

/**
 * The middle one of several timings.
 * @template {{ seconds: number }} T
 * @param {T[]} timings
 */
const median = (timings) => timings.toSorted((a, b) => a.seconds - b.seconds)[timings.length >> 1];

/**
 * What a command prints as its last line, in JSON.
 * @param {string[]} command
 * @returns {Record<string, any> & { seconds: number }}
 */
export function printedBy([program, ...args]) {
  const output = execFileSync(program, args, { cwd: ROOT, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
  return JSON.parse(output.trim().split("\n").at(-1) ?? "");
}

/**
 * Runs a script of peers/ on one core.
 * @param {string} name
 */
export function peer(name, repeats = REPEATS) {
  pin(1);
  // CmdStan from conda-forge finds its compiler only in its own environment.
  const stan = name.includes("stan") && !process.env.CMDSTAN ? ["micromamba", "run", "-p", join(CACHE, "stan")] : [];
  const command = [...stan, join(CACHE, "peers/bin/python"), "-B", join("benches/peers", `${name}.py`)];
  return median(Array.from({ length: repeats }, () => printedBy(command)));
}

/**
 * Times `isocline.run` from call to result in a new browser, with new workers for every repeat. `before` is run
 * first each time, untimed, for the study to reuse its stages.
 * @param {string} study
 * @param {{ workers?: number, cores?: number, before?: string, repeats?: number }} options
 */
export async function ours(study, { workers = 1, cores = workers, before, repeats = REPEATS } = {}) {
  pin(cores);
  const [site, browser] = await Promise.all([serve(), launch()]);
  try {
    const page = await browser.newPage();
    // The opening example is animated, which would take time from the one core. A bare embed has only the script API.
    await page.goto(`${site.url}?embed`);
    // Lets the browser finish starting.
    await sleep(2000);
    const timings = [];
    for (let repeat = 0; repeat < repeats; repeat++) {
      const timing = await page.evaluate(
        async (study, workers, before) => {
          if (before) await isocline.run(before, { workers, fresh: true });
          const began = performance.now();
          const result = await isocline.run(study, { workers, fresh: !before });
          return { seconds: (performance.now() - began) / 1000, result };
        },
        study,
        workers,
        before,
      );
      timings.push(timing);
    }
    return median(timings);
  } finally {
    await browser.close();
    site.close();
  }
}
