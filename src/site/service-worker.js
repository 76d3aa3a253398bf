// Serves the site when its host does not. Each visit asks the host first, so nobody is held on an old version.

const scope = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const HOME = scope.registration.scope;
const CACHE = `isocline ${HOME}`;
/** What the site has that a visit to the app need not fetch. The app works without any of them. */
const EXTRAS = ["tutorial/", "tutorial/swing.csv", "isocline-study.js", "math.woff2"].map((name) => HOME + name);
/** How many milliseconds the host has to answer, where there is a copy to serve instead. */
const PATIENCE = 4000;

/** The host failed the latest visit. That page came from the copy, so its parts must too, to be of one version. */
let isHostDown = false;

/**
 * Replaces the copy with one version's files: all of them, or none if any fails.
 * @param {string[]} urls Those that a page has fetched.
 */
async function keep(urls) {
  const home = await fetch(HOME);
  const html = await home.clone().text();
  const program = urls.find((url) => url.startsWith(`${HOME}page-`));
  // The host has a newer version than the page that asks, and the next visit will keep that.
  if (!home.ok || !program || !html.includes(program.slice(HOME.length))) return;

  const cache = await caches.open(CACHE);
  const wanted = new Set([HOME, ...EXTRAS, ...urls]);
  await cache.addAll([...wanted].filter((url) => url !== HOME && !EXTRAS.includes(url)));
  await Promise.allSettled(EXTRAS.map((url) => cache.add(url)));
  await cache.put(HOME, home);
  for (const request of await cache.keys()) {
    if (!wanted.has(request.url)) await cache.delete(request);
  }
}

/** @param {Request} request */
function copyOf({ url, mode }) {
  // A page is the same whatever its query. Any other file's query names its version.
  const key = mode === "navigate" ? url.split(/[?#]/)[0].replace(/index\.html$/, "") : url;
  return caches.match(key, { cacheName: CACHE, ignoreVary: true }).catch(() => undefined);
}

/**
 * The host's answer, unless it fails, says that it is out of order, or takes too long.
 * @param {Request} request
 * @returns {Promise<Response | undefined>}
 */
function fromHost(request) {
  const answer = fetch(request).then(async (response) => {
    // A page is small, and half of one is of no use.
    if (request.mode === "navigate") await response.clone().arrayBuffer();
    return response.status >= 500 || response.status === 429 ? undefined : response;
  });
  return Promise.race([answer.catch(() => undefined), new Promise((resolve) => setTimeout(resolve, PATIENCE))]);
}

/** @param {Request} request */
async function respond(request) {
  const copy = await copyOf(request);
  if (!copy) return fetch(request);
  const isVisit = request.destination === "document";
  const response = isHostDown && !isVisit ? undefined : await fromHost(request);
  if (isVisit) isHostDown = !response;
  return response ?? copy;
}

scope.addEventListener("install", () => scope.skipWaiting());
scope.addEventListener("message", (event) => event.waitUntil(keep(event.data)));
scope.addEventListener("fetch", (event) => {
  const { request } = event;
  if (request.method === "GET" && request.url.startsWith(HOME)) event.respondWith(respond(request));
});
