// Host pages for tests of embeds. Each is served from another origin than the site.

import { open, serve, site } from "./harness.js";

export const SCRIPT = `<script defer src="${site.url}isocline-study.js"></script>`;

/** Opens a page with this body, beside these files. */
export async function host(t, body, files = {}, options = {}) {
  const html = `<!doctype html><link rel="icon" href="data:,"><body style="max-width: 46rem; margin: auto">${body}`;
  const server = await serve("/nonexistent", { ...files, "page.html": html });
  t.after(server.close);
  return open(t, { ...options, url: `${server.url.replace("127.0.0.1", "localhost")}page.html` });
}

/** Scrolls to the page's element of this index, and returns its frame once that shows a picture. */
export async function frameOf(page, index = 0) {
  const element = (await page.$$("isocline-study"))[index];
  await element.scrollIntoView();
  const find = (element) => element.shadowRoot?.querySelector("iframe");
  const frame = await (await page.waitForFunction(find, { polling: 50 }, element)).contentFrame();
  await frame.waitForSelector("[data-figure] canvas");
  return frame;
}

/** Calls a method of the page's element of this index. */
export const call = (page, index, method, ...args) =>
  page.$$eval("isocline-study", (all, index, method, args) => all[index][method](...args), index, method, args);

/** Presses Infer. A pointer could miss it, since a frame from another origin moves some time after it is told to. */
export const infer = (frame) => frame.$eval("[data-verb=infer]", (button) => button.click());
