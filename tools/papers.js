// Runs the papers' studies in Chromium, and rewrites the tables of docs/papers.md. Names choose some of them.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { launch, ROOT, run, serve } from "./browser.js";

/** @typedef {Record<string, string>} Row */
/** @typedef {[heading: string, cell: (rows: Row[]) => string]} Column */

const DOCUMENT = join(ROOT, "docs/papers.md");

/** @param {number} value */
function figure(value) {
  if (Math.abs(value) >= 1e4) return "blows up";
  return Math.abs(value) < 1e-3 && value !== 0 ? value.toExponential(0) : String(Number(value.toPrecision(2)));
}

/** @type {(rows: Row[], name: string) => number[]} */
const values = (rows, name) => rows.filter((row) => row[name]).map((row) => Number(row[name].replace("inf", "1e99")));

/** The mean and sd over all the rows. @type {(heading: string, name: string, factor?: number) => Column} */
const mean = (heading, name, factor = 1) => [
  heading,
  (rows) => {
    const all = values(rows, name).map((value) => value * factor);
    const centre = all.reduce((sum, value) => sum + value, 0) / all.length;
    const spread = Math.sqrt(all.reduce((sum, value) => sum + (value - centre) ** 2, 0) / (all.length - 1));
    const isShare = name.endsWith("_covered");
    return all.length === 0 ? "" : figure(centre) + (all.length > 1 && !isShare ? ` ± ${figure(spread)}` : "");
  },
];

/** The median and range over the repeats. @type {(heading: string, name: string) => Column} */
const median = (heading, name) => [
  heading,
  (rows) => {
    const all = values(rows, name).sort((a, b) => a - b);
    if (all.length === 0) return "";
    const [low, middle, high] = [
      all[0],
      (all[(all.length - 1) >> 1] + all[all.length >> 1]) / 2,
      all[all.length - 1],
    ].map(figure);
    return middle + (low === high ? "" : ` (${low} to ${high})`);
  },
];

/** @type {(name: string) => Column} */
const key = (name) => [name.replace(/.*\./, ""), (rows) => rows[0][name]];

const POSTERIOR = ["m", "h"].flatMap((name) => [
  mean(`Width of ${name}`, `${name}_width`),
  mean(`Error of ${name}, %`, `${name}_error`, 100),
  mean(`${name} covered, %`, `${name}_covered`, 100),
]);
/** @type {Column} */
const BROKEN = [
  "Broken down by t = 10",
  (rows) => `${values(rows, "breakdown_time").filter((time) => time < 10).length} of ${rows.length}`,
];
const FIT = [median("Training RMSE", "training_rmse"), median("Forecast RMSE", "rmse")];
const FORECAST = [...FIT, median("By formula", "formula_rmse"), BROKEN, median("Seconds", "seconds")];

/** For each study that has a table: the keys that tell its rows apart, and its columns.
 * @type {Record<string, [string[], Column[]]>} */
const TABLES = {
  maps: [[], POSTERIOR],
  "maps-direct": [["variant"], POSTERIOR],
  "off-grid": [["variant"], POSTERIOR],
  baselines: [["variant", "data.relative_noise"], POSTERIOR],
  "wrong-noise": [["variant"], POSTERIOR],
  cost: [["variant"], [median("Seconds", "seconds"), median("Megabytes", "megabytes")]],
  designs: [
    ["variant"],
    ["m", "h", "r", "K", "a", "b"].map((name) => mean(`Error of ${name}, %`, `${name}_error`, 100)),
  ],
  loss: [["variant"], [...FIT, median("Seconds", "seconds")]],
  "hidden-units": [["variant", "model.units"], FIT],
  activations: [["variant", "model.activation"], FIT],
  "learning-rates": [["variant", "learn.rate"], FIT],
  "neural-ode-shares": [["variant", "learn.train"], FORECAST],
  "ude-shares": [["variant", "learn.train"], FORECAST],
  noise: [["variant", "data.noise"], FORECAST.filter((column) => column !== BROKEN)],
  breakdown: [
    ["variant", "learn.train"],
    [FORECAST[1], FORECAST[2], BROKEN],
  ],
};

/** @type {(csv: string, layout: [string[], Column[]]) => string} */
function table(csv, [keys, measures]) {
  /** @type {Map<string, Row[]>} */
  const groups = new Map();
  for (const row of /** @type {Row[]} */ (parse(csv, { columns: true }))) {
    const name = keys.map((key) => row[key]).join();
    groups.set(name, [...(groups.get(name) ?? []), row]);
  }
  const columns = [...keys.map(key), ...measures];
  const body = [...groups.values()].map((rows) => columns.map(([, cell]) => cell(rows)));
  const lines = [columns.map(([heading]) => heading), columns.map(() => "---"), ...body];
  return lines.map((cells) => `| ${cells.join(" | ")} |\n`).join("");
}

const [site, browser, chosen] = [await serve(), await launch(), process.argv.slice(2)];
const studies = ["hou-rubin", "devgupta"].flatMap((paper) =>
  readdirSync(join(ROOT, "examples", paper)).map((file) => [file.replace(".toml", ""), `examples/${paper}/${file}`]),
);
for (const [name, path] of studies.filter(
  ([name]) => chosen.includes(name) || (chosen.length === 0 && !name.startsWith("recipe")),
)) {
  // A new page has kept no stages, so each study pays for all of its own work.
  const page = await browser.newPage();
  await page.goto(site.url);
  await page.waitForFunction(() => "isocline" in window);
  const began = performance.now();
  const { tables, checks } = await run(page, readFileSync(join(ROOT, path), "utf8"), { workers: 2 });
  const seconds = Math.ceil((performance.now() - began) / 1000);
  await page.close();
  const failed = checks.filter((check) => !check.passed).map((check) => ` ${check.message}`);
  const body = Object.hasOwn(TABLES, name) ? `\n${table(tables.sweep, TABLES[name])}` : "";
  const block = `[\`${name}\`](../${path}) took ${seconds} s.${failed.join("")}\n${body}`;
  console.log(block);
  const marked = new RegExp(`(<!-- ${name} -->\n)[^]*?(<!-- end -->)`);
  const rewritten = readFileSync(DOCUMENT, "utf8").replace(marked, (_, open, close) => `${open}${block}\n${close}`);
  writeFileSync(DOCUMENT, rewritten);
}
await browser.close();
site.close();
