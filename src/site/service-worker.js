// Serves the site when the network does not. The network always comes first, so nobody is held on an old version.

const scope = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const HOME = scope.registration.scope;
const CACHE = `isocline ${HOME}`;

/**
 * Replaces what is kept with one version's files: all of them, or none if any fails.
 * @param {string[]} urls
 */
async function keep(urls) {
  const cache = await caches.open(CACHE);
  await cache.addAll([...new Set(urls)]);
  for (const request of await cache.keys()) {
    if (!urls.includes(request.url)) await cache.delete(request);
  }
}

/** @param {Request} request */
async function kept({ url }) {
  const isHome = [HOME, `${HOME}index.html`].includes(url.split(/[?#]/)[0]);
  return (await caches.match(isHome ? HOME : url, { cacheName: CACHE, ignoreVary: true })) ?? Response.error();
}

scope.addEventListener("install", () => scope.skipWaiting());
scope.addEventListener("message", (event) => event.waitUntil(keep(event.data)));
scope.addEventListener("fetch", (event) => {
  const { request } = event;
  if (request.url.startsWith(HOME)) event.respondWith(fetch(request).catch(() => kept(request)));
});
