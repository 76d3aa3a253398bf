// Defines `window.isocline` as the page is read, so that a script may call it before the wasm has arrived.
// `isocline.d.ts` describes it.

/**
 * The page's wasm, once it runs. If it cannot, the page says why.
 * @type {Promise<PageExports>}
 */
const pageStarted = (async () => {
  /** A module of one function that returns a vector. Only a browser with WebAssembly SIMD accepts it. */
  const SIMD_PROBE = "AGFzbQEAAAABBQFgAAF7AwIBAAoKAQgAQQD9D/1iCw==";
  if (!globalThis.WebAssembly?.validate(Uint8Array.from(atob(SIMD_PROBE), (byte) => byte.charCodeAt(0)))) {
    throw new Error("Isocline needs WebAssembly with SIMD, which this browser lacks or has turned off.");
  }
  await poster.shown;
  try {
    const [page, code] = await Promise.all([
      import(poster.addressOf("page.js")),
      fetch(poster.addressOf("page_bg.wasm")),
    ]);
    await page.default({ module_or_path: code });
    window.wasmBindings = page;
    return page;
  } catch (cause) {
    throw new Error("Isocline could not be loaded. Check the connection, and reload the page.", { cause });
  }
})();
pageStarted.catch(({ message }) => {
  const show = () => document.body.replaceChildren(message);
  if (document.body) show();
  else addEventListener("DOMContentLoaded", show);
});

{
  const MOST_WORKERS = 64;

  /**
   * @param {unknown} holds
   * @param {string} message
   * @returns {asserts holds}
   */
  function check(holds, message) {
    if (!holds) throw new TypeError(message);
  }

  /**
   * Checks what `run` and `link` have in common, and returns the files as bytes.
   * @param {string} study
   * @param {{ files?: Isocline.Files }} options
   * @param {string[]} known
   */
  function filesOf(study, options, known) {
    check(typeof study === "string", "The study must be a string: the text of a study file, or a link.");
    check(typeof options === "object" && options, "The options must be an object.");
    for (const name of Object.keys(options)) {
      check(known.includes(name), `There is no option \`${name}\`. The options are: ${known.join(", ")}.`);
    }
    const { files = {} } = options;
    check(typeof files === "object" && files, "`files` must be an object that maps names to contents.");
    /** @type {Map<string, Uint8Array>} */
    const bytes = new Map();
    for (const [name, content] of files instanceof Map ? files : Object.entries(files)) {
      if (typeof content === "string") bytes.set(name, new TextEncoder().encode(content));
      else if (content instanceof ArrayBuffer) bytes.set(name, new Uint8Array(content));
      else {
        check(ArrayBuffer.isView(content), `The file \`${name}\` must be a string or a Uint8Array.`);
        bytes.set(name, new Uint8Array(content.buffer, content.byteOffset, content.byteLength));
      }
    }
    return bytes;
  }

  window.isocline = {
    async run(study, options = {}) {
      const files = filesOf(study, options, ["files", "workers", "allChecks", "fresh", "signal", "onProgress"]);
      const { workers, allChecks, fresh = false, signal, onProgress } = options;
      check(
        workers === undefined || (Number.isInteger(workers) && workers >= 1 && workers <= MOST_WORKERS),
        `\`workers\` must be a whole number from 1 to ${MOST_WORKERS}.`,
      );
      let stage = "";
      /** @param {string | number} news The name of a new stage, or the share of this one that is done. */
      const watch = (news) => {
        if (typeof news === "string") stage = news;
        const progress = { stage, share: typeof news === "number" ? news : 0 };
        // Called from here, a mistake in the callback shows in the console like any other.
        queueMicrotask(() => onProgress?.(progress));
      };
      const stop = new Promise((resolve) => signal?.addEventListener("abort", resolve, { once: true }));
      const page = await pageStarted;
      signal?.throwIfAborted();
      return page.runStudy(study, files, workers, allChecks, fresh, watch, stop);
    },

    async link(study, options = {}) {
      const files = filesOf(study, options, ["files"]);
      return `${location.href.split(/[?#]/)[0]}#${(await pageStarted).linkFragment(study, files)}`;
    },
  };
}
