// Times a peer's script, and a study by each of the ways in, all confined to the same cores.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { launch, ROOT, serve } from "../tools/browser.js";

const REPEATS = 5;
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
 * @param {string} words Its name, and any arguments.
 */
export function peer(words, repeats = REPEATS) {
  const [name, ...args] = words.split(" ");
  pin(1);
  // CmdStan from conda-forge finds its compiler only in its own environment.
  const stan = name.includes("stan") && !process.env.CMDSTAN ? ["micromamba", "run", "-p", join(CACHE, "stan")] : [];
  const command = [...stan, join(CACHE, "peers/bin/python"), "-B", join("benches/peers", `${name}.py`), ...args];
  return median(Array.from({ length: repeats }, () => printedBy(command)));
}

/**
 * Waits until the browser is idle. Opening a window keeps it busy for seconds, on the cores that are being timed.
 * @param {import("puppeteer-core").Browser} browser
 */
export async function settled(browser) {
  const session = await browser.target().createCDPSession();
  const spent = async () =>
    (await session.send("SystemInfo.getProcessInfo")).processInfo.reduce((sum, { cpuTime }) => sum + cpuTime, 0);
  // An animation never settles, so the wait has an end.
  for (let wait = 0; wait < 12; wait++) {
    const before = await spent();
    await sleep(500);
    if (Math.abs((await spent()) - before) < 0.025) break;
  }
  await session.detach();
}

/** A server and a browser for each number of cores, started when first needed. */
const hosts = new Map();

/**
 * Opens a page that is confined to some cores, and closes it after `use`.
 * @template T
 * @param {number} cores
 * @param {(page: import("puppeteer-core").Page) => Promise<T>} use
 */
async function withPage(cores, use) {
  pin(cores);
  if (!hosts.has(cores)) hosts.set(cores, await Promise.all([serve(), launch()]));
  const [site, browser] = hosts.get(cores);
  // A context of its own has nothing saved from an earlier run.
  const context = await browser.createBrowserContext();
  try {
    const page = await context.newPage();
    // The opening example is animated, which would take time from the cores. A bare embed has only the script API.
    await page.goto(`${site.url}?embed`);
    await settled(browser);
    return await use(page);
  } finally {
    await context.close();
  }
}

export async function finish() {
  for (const [site, browser] of hosts.values()) {
    await browser.close();
    site.close();
  }
}

/** @typedef {{ cores?: number, before?: string, repeats?: number }} Options */

/**
 * Times `isocline.run` from call to result, with each number of workers in turn and new workers every time. `before`
 * is run first each time, untimed, for the study to reuse its stages.
 * @param {string} study
 * @param {number[]} counts
 * @param {Options} options
 */
export function inTurn(study, counts, { cores = Math.max(...counts), before, repeats = REPEATS } = {}) {
  return withPage(cores, async (page) => {
    /** @type {{ seconds: number, result: Isocline.Result }[][]} */
    const timings = counts.map(() => []);
    for (let turn = 0; turn < repeats * counts.length; turn++) {
      const timing = await page.evaluate(
        async (study, workers, before) => {
          if (before) await isocline.run(before, { workers, fresh: true });
          const began = performance.now();
          const result = await isocline.run(study, { workers, fresh: !before });
          return { seconds: (performance.now() - began) / 1000, result };
        },
        study,
        counts[turn % counts.length],
        before,
      );
      timings[turn % counts.length].push(timing);
    }
    return timings.map((all) => ({ ...median(all), first: all[0].seconds }));
  });
}

/**
 * @param {string} study
 * @param {Options & { workers?: number }} options
 */
export const ours = async (study, { workers = 1, ...options } = {}) => (await inTurn(study, [workers], options))[0];

/**
 * Opens a study in the app, on two cores.
 * @template T
 * @param {string} study
 * @param {(page: import("puppeteer-core").Page) => Promise<T>} use
 */
function inApp(study, use) {
  return withPage(2, async (page) => {
    const link = new URL(await page.evaluate((text) => isocline.link(text), study));
    link.search = "";
    await page.goto(link.href);
    await page.waitForSelector(".explore canvas[width]");
    await settled(page.browser());
    return use(page);
  });
}

/**
 * After Infer, the milliseconds from each of 30 moves of a what-if's slider to the frame that shows its answer.
 * @param {string} study
 */
export function whatIfMoves(study) {
  return inApp(study, async (page) => {
    await page.click("[data-verb=infer]");
    await page.locator("[data-view=what-if]").click();
    await page.waitForSelector(".what-if canvas[width]");
    await settled(page.browser());
    return page.$eval(".what-if .unknown input[type=range]", async (slider) => {
      const answer = () => document.querySelector(".what-if .answer")?.textContent;
      const times = [];
      for (let move = 0; move < 30; move++) {
        const [began, before] = [performance.now(), answer()];
        slider.stepDown(2);
        slider.dispatchEvent(new Event("input", { bubbles: true }));
        do await new Promise(requestAnimationFrame);
        while (answer() === before);
        times.push(performance.now() - began);
      }
      return times;
    });
  });
}

/**
 * Times the app on two cores, from a click on a verb to the frame that shows the result.
 * @param {string} study
 * @param {string} verb
 */
export function onPage(study, verb) {
  return inApp(study, async (page) => {
    const seconds = await page.$eval(`button[data-verb=${verb}]`, async (button) => {
      const began = performance.now();
      button.click();
      do await new Promise(requestAnimationFrame);
      while (!document.querySelector(".result :is(.headline, .problem)"));
      if (document.querySelector(".result .problem")) throw new Error("The run failed.");
      await new Promise(requestAnimationFrame);
      return (performance.now() - began) / 1000;
    });
    return { seconds };
  });
}

/**
 * Times `isocline run` on two cores, from its start to its end, with every table and figure saved.
 * @param {string} study
 */
export function onCommandLine(study) {
  pin(2);
  const folder = mkdtempSync(join(tmpdir(), "isocline-"));
  try {
    writeFileSync(join(folder, "study.toml"), study);
    const timings = Array.from({ length: REPEATS }, () => {
      const began = performance.now();
      const printed = execFileSync(join(ROOT, "target/debug/isocline"), ["run", "study.toml"], { cwd: folder });
      return { seconds: (performance.now() - began) / 1000, digest: `${printed}`.match(/Digest (\w+)/)?.[1] };
    });
    return median(timings);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
