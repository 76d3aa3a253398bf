// The built site: it asks no other origin for anything, and packs into a single file.

import assert from "node:assert/strict";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { singleFile } from "../../tools/single-file.js";
import { host } from "./embeds.js";
import { open, run, SITE, scratch, see, serve, site } from "./harness.js";
import { neural } from "./studies.js";

test("the site stays within its own folder", async (t) => {
  const asked = [];
  const page = await open(t, { prepare: (page) => page.on("request", (it) => asked.push(it.url())) });
  await run(page, neural());
  assert.deepEqual(
    asked.filter((url) => !url.startsWith(site.url) && !/^(blob|data):/.test(url)),
    [],
  );
});

test("the single file runs from disk, and in a frame that allows only scripts", async (t) => {
  const [html, folder] = [singleFile(), scratch(t)];
  writeFileSync(join(folder, "isocline.html"), html);
  const url = pathToFileURL(join(folder, "isocline.html")).href;
  const framed = await host(
    t,
    '<iframe sandbox="allow-scripts" src="isocline.html" width="700" height="800"></iframe>',
    {
      "isocline.html": html,
    },
  );
  const { digest } = await run(await open(t), neural());
  for (const view of [
    await (await framed.$("iframe")).contentFrame(),
    await open(t, { url }),
    await open(t, { url, browser: "firefox" }),
  ]) {
    await view.waitForSelector("[data-figure] canvas");
    assert.equal((await run(view, neural())).digest, digest);
  }
});

test("a browser without SIMD is told so", async (t) => {
  const prepare = (page) =>
    page.evaluateOnNewDocument(() => {
      WebAssembly.validate = () => false;
      WebAssembly.instantiateStreaming = () => new Promise(() => {});
    });
  await see(await open(t, { prepare }), "needs WebAssembly with SIMD");
});

test("a page whose program does not arrive says so", async (t) => {
  for (const name of readdirSync(SITE).filter((name) => name.startsWith("page-"))) {
    const broken = await serve(SITE, { [name]: "<h1>Not found</h1>" });
    t.after(broken.close);
    const prepare = (page) => page.removeAllListeners("pageerror");
    const page = await open(t, { url: broken.url, prepare });
    await see(page, "could not be loaded");
    await assert.rejects(run(page, neural()), /could not be loaded/);
  }
});

test("a browser without WebAssembly is told so", async (t) => {
  const prepare = (page) => page.evaluateOnNewDocument(() => delete globalThis.WebAssembly);
  await see(await open(t, { prepare }), "needs WebAssembly with SIMD");
});

test("the page's policy lets no script or style in, and no request out", async (t) => {
  const other = await serve();
  t.after(other.close);
  const page = await open(t, { prepare: (page) => page.removeAllListeners("console") });
  const refused = await page.evaluate(async (url) => {
    const directives = new Set();
    addEventListener("securitypolicyviolation", (event) => directives.add(event.effectiveDirective));
    for (const [tag, textContent] of Object.entries({ script: "window.ran = true", style: "body { display: none }" })) {
      document.head.append(Object.assign(document.createElement(tag), { textContent }));
    }
    const fetched = await fetch(url, { mode: "no-cors" }).then(Boolean, () => false);
    while (!fetched && !window.ran && directives.size < 3) await new Promise((resolve) => setTimeout(resolve, 10));
    return [...directives].sort();
  }, other.url);
  assert.deepEqual(refused, ["connect-src", "script-src-elem", "style-src-elem"]);
});
