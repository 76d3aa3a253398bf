// Real browsers and a plain file server, for the tests, the benchmarks and screenshots.

import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join, resolve } from "node:path";
import puppeteer from "puppeteer-core";
import sirv from "sirv";

/** @typedef {"chrome" | "firefox"} Kind */
/** @typedef {import("puppeteer-core").Page | import("puppeteer-core").Frame} View */

export const ROOT = resolve(import.meta.dirname, "..");
/** The built site: that of `make site`, unless SITE names another. */
export const SITE = resolve(ROOT, process.env.SITE ?? "target/site");

const PROGRAMS = {
  chrome: ["chromium", "chromium-browser", "google-chrome", "Google Chrome.app/Contents/MacOS/Google Chrome"],
  firefox: ["firefox", "firefox-esr", "Firefox.app/Contents/MacOS/firefox"],
  webkit: ["WebKitWebDriver"],
};

/**
 * The path of a browser, or of WebKit's driver: from CHROME, FIREFOX or WEBKIT, or else where it is usually installed.
 * @param {Kind | "webkit"} kind
 */
export function locate(kind) {
  const folders = [...(process.env.PATH ?? "").split(delimiter), "/Applications"];
  const usual = PROGRAMS[kind].flatMap((name) => folders.map((folder) => join(folder, name)));
  const path = process.env[kind.toUpperCase()] ?? usual.find(existsSync);
  if (!path) throw new Error(`No ${kind} was found. Give its path in ${kind.toUpperCase()}.`);
  return path;
}

/** @param {Kind} kind */
export function launch(kind = "chrome") {
  // When two frames move to a process of their own at once, Puppeteer can lose one for good, though it runs on.
  // Sharing a process leaves the rules between origins as they are.
  const args = ["--disable-component-update", "--disable-quic", "--disable-site-isolation-trials"];
  // Chromium refuses to sandbox itself as root.
  if (process.getuid?.() === 0) args.push("--no-sandbox");
  return puppeteer.launch({
    browser: kind,
    executablePath: locate(kind),
    args: kind === "chrome" ? args : [],
    defaultViewport: { width: 1360, height: 900 },
    protocolTimeout: 600_000,
  });
}

/**
 * Serves a folder on a free port, as the plainest host would: under a sub-path, with no special headers.
 * @param {string} folder
 * @param {Record<string, string>} extra Texts to serve besides, or instead, by file name.
 * @param {(request: import("node:http").IncomingMessage, response: import("node:http").ServerResponse) => unknown} intercept
 *   Sees each request first, and takes it over by returning something truthy.
 */
export async function serve(folder = SITE, extra = {}, intercept = () => false) {
  const [base, files] = ["/some/path/", sirv(folder, { dev: true })];
  const server = createServer((request, response) => {
    if (!request.url?.startsWith(base)) return response.writeHead(404).end();
    request.url = request.url.slice(base.length - 1);
    if (intercept(request, response)) return;
    const name = request.url.slice(1).split("?")[0];
    if (!Object.hasOwn(extra, name)) return files(request, response);
    response.writeHead(200, name.endsWith(".html") ? { "content-type": "text/html; charset=utf-8" } : {});
    response.end(extra[name]);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}${base}`, close: () => server.close().closeAllConnections() };
}

/**
 * Waits until a page shows this text.
 * @param {View} page
 * @param {string} text
 */
export function see(page, text) {
  // biome-ignore lint/performance/useDomNodeTextContent: hidden text must not count.
  const shows = (/** @type {string} */ text) => document.body?.innerText.includes(text);
  return page.waitForFunction(shows, { timeout: 60_000, polling: 50 }, text).catch((cause) => {
    throw new Error(`The page never showed "${text}".`, { cause });
  });
}

/**
 * Clicks the first control that shows this text.
 * @param {View} page
 * @param {string} text
 */
export async function click(page, text) {
  const find = (/** @type {string} */ text) =>
    [...document.querySelectorAll(":is(button, a, summary, label):not(:disabled)")].find(
      (control) => control.checkVisibility() && control.textContent?.includes(text),
    );
  const control = await page.waitForFunction(find, { polling: 50 }, text).catch((cause) => {
    throw new Error(`The page never had a control "${text}".`, { cause });
  });
  await /** @type {import("puppeteer-core").ElementHandle<Element>} */ (control).click();
}

/**
 * `isocline.run` in a page.
 * @param {View} page
 * @param {string} study
 * @param {Isocline.RunOptions} options
 */
export function run(page, study, options = {}) {
  return page.evaluate((study, options) => isocline.run(study, options), study, options);
}

/**
 * The rows of a result's table that quotes no cell, with numbers as numbers.
 * @param {string} csv
 * @returns {Record<string, any>[]}
 */
export function rows(csv) {
  const [names, ...lines] = csv
    .trimEnd()
    .split("\n")
    .map((line) => line.split(","));
  /** @param {string} cell */
  const read = (cell) => (cell === "" || Number.isNaN(Number(cell)) ? cell : Number(cell));
  return lines.map((cells) => Object.fromEntries(cells.map((cell, index) => [names[index], read(cell)])));
}
