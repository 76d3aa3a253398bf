// Starts a worker. The page appends this to the worker's bindings, and runs the two as one classic script from a Blob:
// the only kind of worker that also starts from a file on disk and in a sandboxed frame.

/**
 * Tells the page that this worker cannot go on. The panic hook calls it too.
 * @param {unknown} cause
 */
function reportFault(cause) {
  // A failed allocation traps with no panic before it.
  const outOfMemory = cause instanceof WebAssembly.RuntimeError && /unreachable/.test(cause.message);
  postMessage(
    outOfMemory
      ? "A worker ran out of memory. Try fewer simulations, draws or rows."
      : `A worker failed, which is a fault in Isocline and not in your study: ${cause}`,
  );
}

addEventListener("error", (event) => {
  event.preventDefault();
  reportFault(event.error ?? event.message);
});
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  reportFault(event.reason);
});

/** @param {MessageEvent<[module: WebAssembly.Module, build: string, lock: string, port?: MessagePort]>} event */
self.onmessage = ({ data: [module, build, lock, port] }) => {
  self.onmessage = null;
  wasm_bindgen.initSync({ module });
  if (wasm_bindgen.build() !== build) {
    postMessage("The page and its worker are from different versions of Isocline. Reload the page.");
    return;
  }
  /** Holds the lock for life. The page waits for it, and so learns of an end that raises no event. */
  const hold = () => {
    postMessage(null);
    return new Promise(() => {});
  };
  // Sandboxed frames and plain http have no locks. There, Stop still ends the wait for a lost worker.
  navigator.locks?.request(lock, hold).catch(() => {});
  wasm_bindgen.serve(port ?? self);
};
