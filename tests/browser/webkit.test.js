// Safari's engine: the same numbers, and a person's way from opening the page to keeping their work.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { launchWebKit } from "../../tools/webkit.js";
import { EDITOR, DECAY as PLAIN } from "./app.js";
import { open, ROOT, run, scratch, site } from "./harness.js";
import { DECAY, FILES, neural } from "./studies.js";

/** Generated kernels with noise, a flow in f32 and NUTS, each only long enough for a difference to show. */
const BRIEF = [
  neural().replace("draws = 1000", "draws = 400\nflow = { epochs = 2, ensemble = 1 }"),
  `${DECAY}draws = 400`,
];

const skip = process.platform !== "linux" && "WebKitGTK's driver runs only on Linux";

describe("WebKit", { skip }, () => {
  let page;
  before(async () => {
    page = await launchWebKit();
  });
  after(() => page?.close());

  const see = (text) => page.until((text) => document.body.textContent.includes(text), text);
  const drawn = () => page.waitForSelector(".explore canvas[width]");
  const choose = (path) => page.type(".source input[type=file]", path);
  const close = () => page.click("dialog[open] header button");

  async function visit(study, files = {}) {
    if (!(await page.evaluate(() => "isocline" in window))) await page.goto(site.url);
    const link = await page.evaluate((study, files) => isocline.link(study, { files }), study, files);
    await page.goto("about:blank");
    await page.goto(link);
  }

  test("it gives Chromium's numbers", async (t) => {
    const chrome = await open(t);
    await page.goto(site.url);
    await drawn();
    for (const study of BRIEF) {
      const digest = (study, files) => isocline.run(study, { files, workers: 1 }).then(({ digest }) => digest);
      const [own, other] = await Promise.all([
        page.evaluate(digest, study, FILES),
        run(chrome, study, { files: FILES }),
      ]);
      assert.equal(own, other.digest);
    }
  });

  test("a study is edited, run, and there again after a reload with its data", async (t) => {
    const path = join(scratch(t), "mine.csv");
    writeFileSync(path, "time,x\n0,1.0123\n1,0.6123\n2,0.3123\n");
    const hasData = () => page.waitForSelector('.explore canvas[aria-label*="dots are the data"]');
    await visit(PLAIN);
    await drawn();
    await choose(path);
    await hasData();
    await page.type(EDITOR, "half = 0.625");
    await page.waitForSelector("[data-name=half]");
    await page.click("[data-verb=simulate]");
    await see("The model ran");
    await page.reload();
    await hasData();
    assert.match(await page.evaluate((editor) => document.querySelector(editor).value, EDITOR), /half = 0\.625/);
  });

  test("every dialog is opaque", async () => {
    await visit(PLAIN);
    await drawn();
    for (const title of ["Share", "Embed", "Export", "My studies", "Examples"]) {
      await page.click(`[data-opens="${title}"]`);
      await page.waitForSelector("dialog[open]");
      const colour = await page.evaluate(
        () => getComputedStyle(document.querySelector("dialog[open]")).backgroundColor,
      );
      assert.match(colour, /^rgb\(/, title);
      await close();
    }
  });

  test("a study with a workbook is saved as one download, which opens again", async (t) => {
    await visit(`title = "Pond"\nmodel = "x' = -x; x(0) = 1"\n[data]\nfile = "pond.xlsx"\ncolumns = { x = 2 }\n`);
    await choose(join(ROOT, "tests/fixtures/pond.xlsx"));
    await see("Read the sheet");
    // The driver cannot answer the browser's question of where to save, so downloads are taken as they are asked for.
    await page.evaluate(() => {
      const blobs = new Map();
      const create = URL.createObjectURL;
      URL.createObjectURL = (blob) => {
        const url = create(blob);
        blobs.set(url, blob);
        return url;
      };
      window.saved = [];
      HTMLAnchorElement.prototype.click = function () {
        saved.push({ name: this.download, blob: blobs.get(this.href) });
      };
    });
    await page.click("[data-opens=Export]");
    await page.click("[data-saves=study]");
    await page.until(() => saved.length);
    const bytes = await page.evaluate(async () => [...new Uint8Array(await saved[0].blob.arrayBuffer())]);
    const names = await page.evaluate(() => saved.map(({ name }) => name));
    assert.equal(names.length, 1);
    assert.match(names[0], /^pond.*\.zip$/);

    const path = join(scratch(t), names[0]);
    writeFileSync(path, Buffer.from(bytes));
    await visit(PLAIN);
    await drawn();
    await choose(path);
    await see("Read the sheet");
    await page.until(() => document.querySelector(".editor textarea").value === "x' = -x; x(0) = 1");
  });
});
