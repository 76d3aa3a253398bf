// The main job, run from each thing that a release hands out, in a folder outside the checkout.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { call, host } from "../browser/embeds.js";
import { open, ROOT, read, rows, run, scratch, serve } from "../browser/harness.js";

const NAME = `isocline-${read("Cargo.toml").match(/^version = "(.*)"/m)[1]}`;
const MAIN = read("examples/predator-prey.toml");
const released = (suffix) => join(ROOT, "release", NAME + suffix);
const sh = (cwd, program, ...args) => execFileSync(program, args, { cwd, stdio: ["ignore", "inherit", "inherit"] });

function assertRecovered({ parameters, truth }) {
  assert.equal(rows(truth).length, 2);
  for (const { name, value } of rows(truth)) {
    const { median } = rows(parameters).find((row) => row.name === name);
    assert(Math.abs(median / value - 1) < 0.1, `${name} is ${median}, not ${value}`);
  }
}

test("the archive", async (t) => {
  const folder = scratch(t);
  sh(folder, "tar", "-xzf", released("-site.tar.gz"));
  const site = await serve(folder);
  t.after(site.close);
  assertRecovered((await run(await open(t, { url: `${site.url}${NAME}/` }), MAIN)).tables);
});

test("the single file, from disk and in a frame that allows only scripts", async (t) => {
  const path = join(scratch(t), "isocline.html");
  copyFileSync(released(".html"), path);
  assertRecovered((await run(await open(t, { url: pathToFileURL(path).href }), MAIN)).tables);
  const page = await host(t, '<iframe sandbox="allow-scripts" src="one.html"></iframe>', {
    "one.html": readFileSync(path),
  });
  assertRecovered((await run(await (await page.$("iframe")).contentFrame(), MAIN)).tables);
});

test("the npm package, and its types", async (t) => {
  const folder = scratch(t);
  writeFileSync(join(folder, "package.json"), "{}");
  sh(folder, "npm", "install", "--offline", "--no-audit", "--no-fund", released(".tgz"));
  const html = `<script src="node_modules/isocline/isocline-study.js"></script><isocline-study>${MAIN}</isocline-study>`;
  const site = await serve(folder, { "page.html": html });
  t.after(site.close);
  assertRecovered((await call(await open(t, { url: `${site.url}page.html` }), 0, "run")).tables);

  const uses = `import "isocline";
const study = document.createElement("isocline-study");
study.addEventListener("isocline-result", (event) => event.detail.tables.draws.length);
study.run("infer").then((result): string => result.digest);
// @ts-expect-error
study.run("guess");`;
  writeFileSync(join(folder, "uses.ts"), uses);
  sh(folder, join(ROOT, "node_modules/.bin/tsc"), "--strict", "--noEmit", "uses.ts");
});

test("cargo install, of the packaged crate and of a git URL", (t) => {
  const folder = scratch(t);
  sh(ROOT, "cargo", "package", "--locked", "--no-verify", "--allow-dirty");
  sh(folder, "tar", "-xzf", join(ROOT, "target/package", `${NAME}.crate`));
  writeFileSync(join(folder, "study.toml"), MAIN);
  const sources = { crate: ["--path", NAME], git: ["--git", pathToFileURL(ROOT).href, "isocline"] };
  for (const [name, source] of Object.entries(sources)) {
    mkdirSync(join(folder, name));
    // The dev profile is optimised too, and `make test` has built most of its dependencies.
    sh(
      folder,
      "cargo",
      "install",
      ...source,
      "--locked",
      "--debug",
      "--root",
      name,
      "--target-dir",
      join(ROOT, "target"),
    );
    sh(folder, join(folder, name, "bin/isocline"), "run", "study.toml", "--out", `${name}/out`);
    const table = (table) => readFileSync(join(folder, name, "out", `${table}.csv`), "utf8");
    assertRecovered({ parameters: table("parameters"), truth: table("truth") });
  }
});
