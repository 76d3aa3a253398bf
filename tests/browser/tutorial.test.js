// The tutorial, and the docs' snippets for a page and its console.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { call, frameOf, host } from "./embeds.js";
import { click, open, ROOT, rows, scratch, site } from "./harness.js";
import { DECAY_FILE, snippet } from "./snippets.js";

/** Runs a snippet in a page, and gives what it logs. */
const logged = (page, code) =>
  page.evaluate(
    `(async (lines = [], console = { log: (...all) => lines.push(...all) }) => { ${code}; return lines; })()`,
  );

test("the snippet for the console runs, and reproduces itself from its link", async (t) => {
  const [, parameters, reproduced] = await logged(await open(t), snippet("scripting", "Scripting"));
  assert(Math.abs(rows(parameters)[0].median - 0.5) < 0.03);
  assert.equal(reproduced, true);
});

test("the snippets for plain HTML and for controlling it run", async (t) => {
  const page = await host(t, snippet("embedding", "Plain HTML"), DECAY_FILE);
  await frameOf(page);
  const [headline, parameters] = await logged(page, snippet("embedding", "Controlling an embed from the page"));
  assert.match(headline, /k/);
  assert(Math.abs(rows(parameters)[0].median - 0.5) < 0.03);
});

test("the tutorial simulates, recovers the constants that it names, and learns the cubic law", async (t) => {
  const page = await open(t, { url: `${site.url}tutorial/` });
  await frameOf(page, 0);
  await click(page, "A hardening");
  assert.equal((await call(page, 0, "values")).b, 2);

  const { tables, checks } = await call(page, 1, "run");
  assert.deepEqual(
    checks.filter((check) => !check.passed),
    [],
  );
  for (const [name, truth] of Object.entries({ c: 0.2, k: 1, b: 0.5, sigma: 0.05 })) {
    const { mean, sd } = rows(tables.parameters).find((row) => row.name === name);
    assert(Math.abs(mean - truth) < 3 * sd && sd < 0.1 * truth, `${name} is ${mean} ± ${sd}`);
  }

  assert.match((await call(page, 2, "run")).tables.formulas, /x\^3/);
});

test("the command for a screenshot takes one", (t) => {
  const path = join(scratch(t), "shot.png");
  execSync(snippet("development", "Taking a screenshot").replace("shot.png", path), { cwd: ROOT });
  assert.equal(readFileSync(path).toString("latin1", 1, 4), "PNG");
});
