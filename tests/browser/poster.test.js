// The first picture comes from the poster, before the page or its workers are fetched, and the page then takes over.

import assert from "node:assert/strict";
import { test } from "node:test";
import { DECAY as BARE } from "./app.js";
import { open, SITE, serve } from "./harness.js";
import { DECAY, FILES } from "./studies.js";

/** Notes in each frame what it had fetched when its poster went up, and how much ink that had. */
const watch = (page) =>
  page.evaluateOnNewDocument(() => {
    new MutationObserver(() => {
      const canvas = document.querySelector(".poster canvas");
      if (!canvas || window.first) return;
      const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
      const fetched = performance.getEntriesByType("resource").map(({ name }) => name.match(/(\w+)[^/]*$/)?.[1]);
      const blue = pixels.filter((red, at) => at % 4 === 0 && pixels[at + 2] > red + 100).length;
      window.first = { label: canvas.ariaLabel, blue, fetched: [...new Set(fetched)].sort() };
    }).observe(document, { subtree: true, childList: true });
  });

async function assertPosterCameFirst(view, span) {
  await view.waitForSelector("[data-figure=series] canvas[width]");
  const { label, blue, fetched } = await view.evaluate(() => first);
  assert.match(label, span);
  assert(blue > 200, `The curve has ${blue} pixels.`);
  assert.deepEqual(
    fetched.filter((name) => /^(page|worker)/.test(name)),
    [],
  );
  assert.equal(await view.$(".poster"), null);
}

test("both kinds of embed draw their own study before they fetch the page", async (t) => {
  const own = await serve(SITE, { "host.html": "<body>" });
  t.after(own.close);
  const app = await open(t, { url: own.url });
  const link = await app.evaluate((study) => isocline.link(study), BARE.replace("x(0) = 1", "x(0) = 7"));
  // From the site's own origin, where a new frame is sure to get the script that watches it.
  const page = await open(t, { url: `${own.url}host.html`, prepare: watch });
  const embed = async (markup, selector) => {
    await page.$eval("body", (body, markup) => body.setHTMLUnsafe(markup), markup);
    return (await page.waitForSelector(selector)).contentFrame();
  };
  await page.addScriptTag({ url: "isocline-study.js" });
  const study = DECAY.replace('file = "decay.csv"', `text = ${JSON.stringify(FILES["decay.csv"])}`);
  await assertPosterCameFirst(await embed(`<isocline-study>${study}</isocline-study>`, ">>> iframe"), /to 10\.1\b/);
  await assertPosterCameFirst(
    await embed(`<iframe src="${link.replace("#", "?embed#")}"></iframe>`, "iframe"),
    /to 7\b/,
  );
});

test("on a slow line the app opens with a poster, whose picture stays while the workers are on their way", async (t) => {
  const prepare = async (page) => {
    await watch(page);
    await page.setRequestInterception(true);
    page.on("request", (request) => {
      if (request.url().includes("worker_bg")) return;
      setTimeout(() => request.continue(), request.url().includes("poster.lzma") ? 300 : 0);
    });
  };
  await assertPosterCameFirst(await open(t, { prepare }), /time runs from 0 to 200/);
});

for (const width of [390, 1280]) {
  test(`at ${width} pixels, nothing jumps when the page takes over from the poster`, async (t) => {
    let release;
    const held = new Promise((resolve) => (release = resolve));
    const prepare = async (page) => {
      await page.setViewport({ width, height: 800 });
      await page.setRequestInterception(true);
      page.on("request", async (request) => {
        if (/page-\w+_bg/.test(request.url())) await held;
        setTimeout(() => request.continue(), request.url().includes("poster.lzma") ? 300 : 0);
      });
    };
    const page = await open(t, { prepare });
    // On a phone the model is under the sliders, and so off the first screen.
    const parts = ["h1", ".verbs", ".tabs", "figure canvas", ...(width > 1000 ? [".editor", ".source > header"] : [])];
    const box = (element) => {
      const { left, top, width, height } = element.getBoundingClientRect();
      return [left, top, width, height].map(Math.round);
    };
    const boxes = () => Promise.all(parts.map(async (part) => [part, await page.$eval(part, box)]));
    await page.waitForSelector(".poster canvas[width]");
    const before = await boxes();
    release();
    await page.waitForSelector(".explore canvas[width]");
    assert.deepEqual(await boxes(), before);
  });
}
