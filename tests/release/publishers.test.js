// The documented snippets, built into pages by the real tools.

import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { frameOf, infer } from "../browser/embeds.js";
import { open, scratch, serve } from "../browser/harness.js";
import { DECAY_FILE, snippet } from "../browser/snippets.js";

const cached = (name) => join(process.env.CACHE, name);

/** Builds `files` with `command`, which writes to `out/`, and runs the embed on the page that results. */
async function publish(t, files, [program, ...args]) {
  const folder = scratch(t);
  for (const [name, text] of Object.entries({ ...files, ...DECAY_FILE })) writeFileSync(join(folder, name), text);
  execFileSync(program, args, { cwd: folder, stdio: ["ignore", "ignore", "inherit"] });
  const site = await serve(join(folder, "out"));
  t.after(site.close);
  const frame = await frameOf(await open(t, { url: site.url.replace("127.0.0.1", "localhost") }));
  await infer(frame);
  await frame.waitForSelector("[data-figure=posterior]");
}

test("Sphinx with MyST, as in Jupyter Book", (t) => {
  const files = {
    "conf.py": 'extensions = ["myst_parser"]\nhtml_extra_path = ["decay.csv"]',
    "index.md": snippet("embedding", "Jupyter Book and Sphinx"),
  };
  return publish(t, files, [cached("sphinx/bin/sphinx-build"), "--fail-on-warning", ".", "out"]);
});

test("Quarto", (t) => {
  const files = { "_quarto.yml": "project:\n  output-dir: out\n", "index.qmd": snippet("embedding", "Quarto") };
  const environment = existsSync(cached("quarto")) ? ["micromamba", "run", "--prefix", cached("quarto")] : [];
  return publish(t, files, [...environment, "quarto", "render", "--quiet"]);
});
