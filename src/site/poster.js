// Shows a study's first picture with the poster, src/poster/main.rs, before the larger programs are fetched.
//
// The poster is only ever a saving of time. Whatever goes wrong with it, the page then starts and says what is wrong.
// biome-ignore lint/correctness/noUnusedVariables: the other scripts and the page use it.
const poster = (() => {
  /** A line that brings the poster in fewer milliseconds than this will bring the whole app in about a second. */
  const QUICK = 150;
  /** How many milliseconds the poster may compute for. */
  const PATIENCE = 3000;
  /** Follows a program's bindings in a worker, and calls one of its functions. */
  const CALL = `onmessage = ({ data: [module, name, ...args] }) => {
    wasm_bindgen.initSync({ module });
    postMessage(wasm_bindgen[name](...args));
  };`;

  const query = new URLSearchParams(location.search);
  const parsed = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
  /** @type {Uint8Array | undefined} */
  let glimpse;

  /**
   * Where a file of the site is. Trunk gives the poster's files no hash, so they borrow the page's.
   * @param {string} name
   * @returns {string}
   */
  const addressOf = (name) =>
    document.getElementById(name)?.getAttribute("href") ?? `${name}?${addressOf("page.js").match(/page-(\w+)/)?.[1]}`;

  const download = parsed.then(async () => {
    const began = performance.now();
    const get = async (/** @type {string} */ name) => (await fetch(addressOf(name))).arrayBuffer();
    const files = await Promise.all(["unpack.js", "unpack_bg.wasm", "poster.js", "poster.lzma"].map(get));
    return { files, isQuick: performance.now() - began < QUICK };
  });

  /**
   * What a function of a program gives in a worker of its own, or nothing if it fails or takes too long.
   * @param {ArrayBuffer} bindings
   * @param {[module: WebAssembly.Module, name: string, ...args: unknown[]]} call
   * @returns {Promise<Uint8Array<ArrayBuffer> | undefined>}
   */
  function inWorker(bindings, ...call) {
    const worker = new Worker(URL.createObjectURL(new Blob([bindings, "\n", CALL], { type: "text/javascript" })));
    return new Promise((resolve) => {
      worker.onmessage = ({ data }) => resolve(data);
      worker.onerror = (event) => resolve(event.preventDefault());
      worker.postMessage(call);
      // An embed cannot do without its poster, which names its data file.
      if (call[1] === "compute") setTimeout(resolve, PATIENCE);
    }).finally(() => worker.terminate());
  }

  /** @type {Promise<{ bindings: ArrayBuffer, module: WebAssembly.Module }> | undefined} */
  let started;
  /** Unpacks the poster, and starts it on this thread too, to draw. */
  function start() {
    started ??= download.then(async ({ files: [unpackBindings, unpackCode, bindings, packed] }) => {
      const script = Object.assign(document.createElement("script"), { src: addressOf("poster.js") });
      const defined = new Promise((onload, onerror) => Object.assign(script, { onload, onerror }));
      document.head.append(script);
      const unpacked = inWorker(
        unpackBindings,
        await WebAssembly.compile(unpackCode),
        "unpack",
        new Uint8Array(packed),
      );
      const [code] = await Promise.all([unpacked, defined]);
      const module = await WebAssembly.compile(code ?? new Uint8Array());
      await wasm_bindgen({ module_or_path: module });
      return { bindings, module };
    });
    return started;
  }

  /** @param {Uint8Array} glimpse */
  async function draw(glimpse) {
    const isEmbed = query.has("embed");
    const template = /** @type {HTMLTemplateElement} */ (document.getElementById(isEmbed ? "embed" : "app"));
    const root = /** @type {Element} */ (template.content.children[0].cloneNode(true));
    for (const part of root.querySelectorAll("[data-equations]")) {
      if (part.getAttribute("data-equations") !== (query.get("equations") ?? "locked")) part.remove();
    }
    document.body.append(root);
    wasm_bindgen.show(glimpse, root, isEmbed ? query.get("figures")?.split(/[\s,]/) : ["series", "phase", "rows"]);
    // Lets it reach the screen. A frame that is out of sight may be given no frames.
    await new Promise((resolve) => {
      requestAnimationFrame(() => setTimeout(resolve));
      setTimeout(resolve, 200);
    });
  }

  /** @type {(study: [source: string, file?: Uint8Array]) => void} */
  let give = () => {};
  /** @type {Promise<[source?: string, file?: Uint8Array] | undefined>} */
  const study = (async () => {
    const link = location.hash || undefined;
    if (!query.has("embed")) return (await download).isQuick ? undefined : [link];
    // The element's frame has no study in its address, and is sent one.
    if (!link && window.name === "isocline-study") return new Promise((resolve) => (give = resolve));
    return link ? [link] : undefined;
  })();

  return {
    addressOf,
    give: (/** @type {Parameters<typeof give>[0]} */ study) => give(study),
    /** @param {string} study */
    needs: (study) => start().then(() => wasm_bindgen.needs(study)),
    /** Ends when the picture is up, or there will be none. */
    shown: Promise.all([study, download])
      .then(async ([study]) => {
        if (!study) return;
        const { bindings, module } = await start();
        glimpse = await inWorker(bindings, module, "compute", ...study);
        if (glimpse) await draw(glimpse);
      })
      .catch(() => {}),
    takeDown() {
      document.querySelector(".poster")?.remove();
      const taken = glimpse;
      glimpse = undefined;
      return taken;
    },
  };
})();
