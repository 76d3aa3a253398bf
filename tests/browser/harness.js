// What every browser test needs: the built site on a server, browsers, and pages that fail a test by throwing.

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { launch, ROOT, serve } from "../../tools/browser.js";

export { click, ROOT, rows, run, SITE, see, serve } from "../../tools/browser.js";

export const site = await serve();
const browsers = {};

after(async () => {
  site.close();
  for (const browser of Object.values(browsers)) await (await browser).close();
});

/**
 * Opens a page for the test `t`, with empty storage unless it shares the `context` of another. `prepare(page)` runs
 * before it loads. The test fails if the page throws anything that it does not catch, or breaks its own
 * content security policy.
 */
export async function open(t, { url = site.url, browser = "chrome", context, prepare } = {}) {
  browsers[browser] ??= launch(browser);
  const own = context ? null : await (await browsers[browser]).createBrowserContext();
  const page = await (context ?? own).newPage();
  const uncaught = [];
  page.on("pageerror", (error) => uncaught.push(String(error)));
  page.on("console", (line) => /Content.Security.Policy/.test(line.text()) && uncaught.push(line.text()));
  t.after(async () => {
    await own?.close();
    assert.deepEqual(uncaught, []);
  });
  await prepare?.(page);
  await page.goto(url);
  return page;
}

/** A folder that lasts as long as the test `t`. */
export function scratch(t) {
  const folder = mkdtempSync(join(tmpdir(), "isocline-"));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** The text of a file of the repository. */
export const read = (path) => readFileSync(join(ROOT, path), "utf8");

/** Options for a test that reads `shared(path)`. */
export const needsShared = { skip: !process.env.ISOCLINE_SHARED && "ISOCLINE_SHARED does not name the real data" };
export const shared = (path) => join(process.env.ISOCLINE_SHARED, path);
