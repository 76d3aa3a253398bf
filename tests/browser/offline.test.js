// The copy that serves the site when its host is away, hangs or fails, and how it follows a new build.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { DECAY, until } from "./app.js";
import { call, frameOf } from "./embeds.js";
import { open, run, SITE, serve } from "./harness.js";

const INDEX = readFileSync(join(SITE, "index.html"), "utf8");
/** The hash in the names of the page's files: this build's, and that of a next one. */
const [, FIRST] = INDEX.match(/page-(\w+)\.js/);
const NEXT = "0123456789abcdef";

const FAULTS = {
  "drops the connection": (response) => response.destroy(),
  "answers 503": (response) => response.writeHead(503).end("Down for repairs"),
  hangs: () => true,
  "hangs halfway": (response) => response.writeHead(200, { "content-type": "text/html" }).write("<!doctype html>"),
};

/** A host whose `fault` and `build` a test sets. It keeps the files of both builds, as many hosts do for a while. */
async function changeableHost(t) {
  const host = { build: FIRST, fault: undefined, visits: 0 };
  const server = await serve(SITE, {}, (request, response) => {
    if (host.fault) return host.fault(response) || true;
    response.setHeader("cache-control", "no-store");
    request.url = request.url.replace(NEXT, FIRST);
    if (!/^\/(index\.html)?(\?|$)/.test(request.url)) return false;
    host.visits++;
    const page = INDEX.replaceAll(`page-${FIRST}`, `page-${host.build}`);
    return response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end(page);
  });
  t.after(server.close);
  return Object.assign(host, { url: server.url });
}

const buildOf = (page) => page.$eval('[id="page.js"]', (link) => link.href.match(/page-(\w+)/)[1]);

/** Waits until the copy is of this build, and holds nothing of the other. */
function kept(page, url, build) {
  const isKept = async (url, build, other) => {
    const cache = await caches.open(`isocline ${url}`);
    const home = await (await cache.match(url))?.text();
    return home?.includes(`page-${build}`) && (await cache.keys()).every(({ url }) => !url.includes(other));
  };
  return page.waitForFunction(isKept, { polling: 100 }, url, build, build === FIRST ? NEXT : FIRST);
}

async function visit(page, url) {
  await page.goto("about:blank");
  await page.goto(url);
  await page.waitForSelector("[data-figure] canvas");
}

test("after one visit the app opens, whatever then ails its host, and so does the tutorial", async (t) => {
  const host = await changeableHost(t);
  const page = await open(t, { url: host.url });
  const { digest } = await run(page, DECAY);
  const link = await page.evaluate((study) => isocline.link(study), DECAY);
  await kept(page, host.url, FIRST);
  for (const [name, fault] of Object.entries(FAULTS)) {
    host.fault = fault;
    await visit(page, link);
    assert.equal((await run(page, link, { workers: 1 })).digest, digest, name);
  }
  host.fault = FAULTS["drops the connection"];
  await page.goto(`${host.url}tutorial/`);
  // The second study reads a data file.
  await frameOf(page, 1);
  assert("sigma" in (await call(page, 1, "values")));
});

test("a visit to the tutorial alone is enough", async (t) => {
  const host = await changeableHost(t);
  const page = await open(t, { url: `${host.url}tutorial/` });
  await frameOf(page);
  await kept(page, host.url, FIRST);
  host.fault = FAULTS["answers 503"];
  await page.goto(`${host.url}tutorial/index.html`);
  await frameOf(page);
});

test("a new build replaces the copy whole at its first visit, and never in part before", async (t) => {
  const host = await changeableHost(t);
  const page = await open(t, { url: host.url });
  await kept(page, host.url, FIRST);

  // The host changes builds between a page's loading and its asking for its files to be kept.
  Object.assign(host, { build: NEXT, visits: 0 });
  await page.evaluate(async () => {
    const files = performance.getEntriesByType("resource").map(({ name }) => name);
    (await navigator.serviceWorker.ready).active.postMessage(files.filter((url) => url.startsWith("http")));
  });
  await until(() => host.visits);
  await sleep(1000);
  host.fault = FAULTS["answers 503"];
  await visit(page, host.url);
  assert.equal(await buildOf(page), FIRST);

  host.fault = undefined;
  await visit(page, host.url);
  assert.equal(await buildOf(page), NEXT);
  await kept(page, host.url, NEXT);
  host.fault = FAULTS["drops the connection"];
  await visit(page, host.url);
  assert.equal(await buildOf(page), NEXT);
  assert.match((await run(page, DECAY, { workers: 1 })).headline, /The model ran/);
});
