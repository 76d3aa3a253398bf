// Hands the site's files to the service worker once the page has fetched them all, so that it then works offline.
// An embed keeps nothing, unless it is one of the site's own tutorial.
if (isSecureContext && location.protocol.startsWith("http")) {
  const folder = new URL(".", location.href).href;
  const isOwnPage = self === top || frameElement?.baseURI.startsWith(`${folder}tutorial/`);
  new PerformanceObserver((_, observer) => {
    const fetched = performance.getEntriesByType("resource").map(({ name }) => name);
    const files = fetched.filter((url) => url.startsWith(folder));
    if (!["worker.js?", "worker_bg.wasm?"].every((name) => files.some((url) => url.includes(name)))) return;
    observer.disconnect();
    if (!isOwnPage) return;
    navigator.serviceWorker
      ?.register("service-worker.js")
      .then(async () => (await navigator.serviceWorker.ready).active?.postMessage([folder, ...files]))
      // Where storage is forbidden, the site simply needs its connection.
      .catch(() => {});
  }).observe({ type: "resource", buffered: true });
}
