// The manual's code for ArviZ and R, run on the manual's study. Their results must be ours.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { codeUnder as snippet } from "../browser/manual.js";

const folder = mkdtempSync(join(tmpdir(), "isocline-"));
after(() => rmSync(folder, { recursive: true }));
const execute = (program, ...words) => execFileSync(program, words, { cwd: folder, encoding: "utf8" });

writeFileSync(join(folder, "study.toml"), snippet("rivals", "Rival models"));
execute(resolve(process.env.ISOCLINE), "run", "study.toml", "--out", ".");

function cell(table, row, column) {
  const lines = readFileSync(join(folder, `${table}.csv`), "utf8").trim();
  const [head, ...rows] = lines.split(/\r?\n/).map((line) => line.split(","));
  return Number(rows[row][head.indexOf(column)]);
}

/**
 * The last line of the output has r's mean, R-hat and effective size, then elpd, its error, and the worst k. No unknown
 * affects the first row, so they give it no k.
 */
function assertAgrees(t, output) {
  const theirs = output.trim().split("\n").at(-1).trim().split(/\s+/).map(Number);
  const ours = [
    ["mean", cell("parameters", 0, "mean"), 1e-6],
    ["rhat", cell("parameters", 0, "rhat"), 1e-3],
    ["ess", cell("parameters", 0, "ess"), 0.02 * cell("parameters", 0, "ess")],
    ["elpd", cell("comparison", 0, "elpd"), 0.01],
    // R divides by n - 1 in this, and ArviZ by n.
    ["elpd_se", cell("comparison", 0, "elpd_se"), 0.03 * cell("comparison", 0, "elpd_se")],
    ["pareto_k", cell("comparison", 0, "pareto_k"), 0.1],
  ];
  for (const [index, [name, value, tolerance]] of ours.entries()) {
    t.diagnostic(`${name}: ${value} here, ${theirs[index]} there`);
    assert.ok(Math.abs(value - theirs[index]) <= tolerance, name);
  }
  assert.ok(Math.abs(cell("comparison", 1, "elpd") - theirs[3]) > 1, "another rival's score would not pass");
}

test("ArviZ", (t) => {
  const figures = `
loo = az.loo(fit, pointwise=True)
numbers = [fit.posterior.r.mean(), az.rhat(fit).r, az.ess(fit).r, loo.elpd_loo, loo.se, loo.pareto_k[1:].max()]
print(*map(float, numbers))`;
  assertAgrees(t, execute("python", "-c", snippet("rivals", "In ArviZ") + figures));
});

test("R's posterior and loo", (t) => {
  const figures = `
r <- extract_variable_matrix(draws, "r")
loo <- loo::loo(rows)
cat("\\n", format(c(mean(r), rhat(r), ess_bulk(r), loo$estimates["elpd_loo", ], max(loo$diagnostics$pareto_k[-1])), digits = 12))`;
  writeFileSync(join(folder, "load.R"), snippet("rivals", "In R") + figures);
  assertAgrees(t, execute("Rscript", "load.R"));
});
