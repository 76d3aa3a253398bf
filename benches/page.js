// How soon the page shows its first plot and answers its controls. Each time ends when a curve has been drawn.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { launch, SITE } from "../tools/browser.js";
import { example } from "./studies.js";
import { pin } from "./timing.js";

/** @typedef {import("puppeteer-core").Page} Page */

const LINE = { download: 10e6 / 8, upload: 10e6 / 8, latency: 40 };
const FRAME = 1000 / 60;
/** @type {Record<string, string>} */
const TYPES = { ".html": "text/html; charset=utf-8", ".js": "text/javascript", ".wasm": "application/wasm" };

/** @param {number[]} values */
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
/** @type {(job: string, ours: number, limit: number, unit: string, quality?: string) => import("./jobs.js").Row} */
const row = (job, ours, theirs, unit, quality) => ({
  job,
  against: "The limit",
  theirs,
  ours,
  unit,
  target: 1,
  quality,
});

/** Serves the site gzipped, with `host.html` beside it, and logs when each file was asked for. */
async function serveGzipped() {
  const names = readdirSync(SITE).filter((name) => extname(name));
  const files = new Map(names.map((name) => [name, gzipSync(readFileSync(join(SITE, name)))]));
  /** @type {{ time: number, bytes: number }[]} */
  const log = [];
  const server = createServer((request, response) => {
    const name = request.url?.slice(1).split("?")[0] || "index.html";
    const body = files.get(name);
    if (!body) return response.writeHead(404).end();
    log.push({ time: Date.now(), bytes: body.length });
    const headers = {
      "content-type": TYPES[extname(name)] ?? "text/plain",
      "content-encoding": "gzip",
      "cache-control": "no-store",
    };
    response.writeHead(200, headers).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}/`, files, log, close: () => server.close().closeAllConnections() };
}

/** Makes each frame tell the top one, with the event `painted`, whenever it has drawn a figure. */
function watchPainting() {
  const { stroke } = CanvasRenderingContext2D.prototype;
  let isDue = false;
  CanvasRenderingContext2D.prototype.stroke = function () {
    if (!isDue) {
      queueMicrotask(() => {
        isDue = false;
        top?.dispatchEvent(new Event("painted"));
      });
    }
    isDue = true;
    Reflect.apply(stroke, this, []);
  };
  addEventListener("painted", () => performance.mark("painted"));
}

/**
 * The first plot of a first visit: how many seconds it took, and how many kilobytes had been asked for by then.
 * @param {Page} page
 * @param {Awaited<ReturnType<typeof serveGzipped>>} site
 * @param {string} name
 */
async function firstPlot(page, { url, log }, name) {
  await page.emulateNetworkConditions(LINE);
  log.length = 0;
  await page.goto(url + name);
  const mark = () => performance.getEntriesByName("painted")[0]?.startTime;
  const drawn = Number(await (await page.waitForFunction(mark, { polling: 100 })).jsonValue());
  const origin = await page.evaluate(() => performance.timeOrigin);
  const bytes = log.filter(({ time }) => time <= origin + drawn).reduce((sum, { bytes }) => sum + bytes, 0);
  return { seconds: drawn / 1000, kilobytes: bytes / 1000 };
}

/**
 * Changes a control 30 times, and gives the milliseconds from each change until every figure of the preview is redrawn.
 * @param {Page} page
 * @param {string} selector
 * @param {number} index Which of the controls that match.
 */
function redraws(page, selector, index) {
  return page.$$eval(
    selector,
    async (all, index) => {
      const control = /** @type {HTMLInputElement} */ (all.at(index));
      const [first, times] = [control.value, /** @type {number[]} */ ([])];
      for (let change = 1; change <= 30; change++) {
        const began = performance.now();
        control.value =
          control.type === "range"
            ? String(Number(first) + 1 + (change % 4))
            : first.replace("' = ", `' = 0.99${change}*`);
        control.dispatchEvent(new Event("input", { bubbles: true }));
        await new Promise((resolve) => addEventListener("painted", resolve, { once: true }));
        await new Promise((resolve) => setTimeout(resolve, 50));
        times.push((performance.getEntriesByName("painted").at(-1)?.startTime ?? 0) - began);
      }
      return times;
    },
    index,
  );
}

/**
 * Presses the study's verb, and Stop after so many milliseconds if they are given.
 * @param {Page} page
 * @param {number} [stopAfter]
 */
function run(page, stopAfter) {
  return page.evaluate(async (stopAfter) => {
    const press = (/** @type {string} */ selector) =>
      /** @type {HTMLElement} */ (document.querySelector(selector)).click();
    const wait = (/** @type {number} */ time) => new Promise((resolve) => setTimeout(resolve, time));
    let longest = 0;
    new PerformanceObserver((tasks) => {
      longest = Math.max(longest, ...tasks.getEntries().map((task) => task.duration));
    }).observe({ type: "longtask" });
    press("[data-verb].primary");
    await wait(stopAfter ?? 50);
    const [pressed, wasRunning] = [performance.now(), !document.querySelector(".headline")];
    if (stopAfter) press(".progress button");
    while (!document.querySelector(".headline") || document.querySelector(".check.pending")) await wait(4);
    const answered = performance.now() - pressed;
    while (document.querySelector(".headline[aria-busy=true]")) await wait(4);
    const gathered = performance.now() - pressed;
    await wait(400);
    return { answered, gathered, longest, wasRunning };
  }, stopAfter);
}

export const JOBS = {
  async page() {
    pin(2);
    const [site, browser] = await Promise.all([serveGzipped(), launch()]);
    /**
     * @template T
     * @param {(page: Page) => Promise<T>} use
     */
    async function visit(use) {
      const context = await browser.createBrowserContext();
      const page = await context.newPage();
      await page.evaluateOnNewDocument(watchPainting);
      return use(page).finally(() => context.close());
    }
    /** @param {string} study */
    const linkTo = (study) =>
      visit((page) => page.goto(`${site.url}?embed`).then(() => page.evaluate((text) => isocline.link(text), study)));
    /** @type {<T>(study: string, use: (page: Page) => Promise<T>) => Promise<T>} */
    const working = async (study, use) => {
      const link = await linkTo(study);
      return visit(async (page) => {
        await page.goto(link);
        await page.waitForSelector("[data-figure] canvas[width]");
        await sleep(1000);
        return use(page);
      });
    };

    try {
      const [rows, study] = [/** @type {import("./jobs.js").Row[]} */ ([]), example("lynx-hare")];
      const script = '<script defer src="isocline-study.js"></script>';
      const hosts = {
        element: `${script}<isocline-study>${study}</isocline-study>`,
        frame: `<iframe data-isocline src="${(await linkTo(study)).replace("#", "?embed#")}"></iframe>${script}`,
      };
      const visits = [];
      for (let repeat = 0; repeat < 3; repeat++) visits.push(await visit((page) => firstPlot(page, site, "")));
      rows.push(row("The app's first plot, at 10 Mbit/s", median(visits.map((it) => it.seconds)), 1.5, "s"));
      for (const [kind, markup] of Object.entries(hosts)) {
        site.files.set("host.html", gzipSync(markup));
        const { seconds, kilobytes } = await visit((page) => firstPlot(page, site, "host.html"));
        rows.push(
          row(`Fetched before an embed's first plot: ${kind}`, kilobytes, 500, "KB", `${seconds.toFixed(2)} s`),
        );
      }

      for (const name of ["predator-prey", "lynx-hare", "brusselator"]) {
        await working(example(name), async (page) => {
          for (const [what, selector, index, limit] of /** @type {const} */ ([
            ["The first slider", ".slider [type=range]", 0, FRAME],
            ["The last slider", ".slider [type=range]", -1, FRAME],
            ["An edit", ".editor textarea", 0, 100],
          ])) {
            const times = await redraws(page, selector, index);
            rows.push(
              row(`${what}: ${name}`, median(times), limit, "ms", `At worst ${Math.max(...times).toFixed(0)} ms`),
            );
          }
        });
      }

      for (const name of ["predator-prey", "neural-ode"]) {
        const stops = await working(example(name), async (page) => [await run(page, 150), await run(page, 400)]);
        assert(stops[0].wasRunning, "The run ended before Stop was pressed.");
        const answered = Math.max(...stops.map((stop) => stop.answered));
        const gathered = `Any best so far follows by ${Math.max(...stops.map((stop) => stop.gathered)).toFixed(0)} ms`;
        rows.push(row(`Stop, the slower of two: ${name}`, answered, 100, "ms", gathered));
      }
      for (const name of ["predator-prey", "lynx-hare", "missing-term", "cycle-grid"]) {
        const { longest } = await working(example(name), (page) => run(page));
        // The browser reports only tasks of over 50 ms.
        rows.push(
          row(`The page's longest task in a run: ${name}`, longest, 50, "ms", longest ? "" : "None over 50 ms"),
        );
      }
      return rows;
    } finally {
      await browser.close();
      site.close();
    }
  },
};
