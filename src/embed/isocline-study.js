// The <isocline-study> element: a study, written as its content, that runs in a frame of the site beside this script.
//
// The frame keeps the host's styles and scripts apart from Isocline's, and each embed apart from the others. This
// side only fetches the study's files, sizes the frame and passes on calls; src/site/bridge.js is the other side.
(() => {
  // A page that pasted several snippets loads this several times.
  if (customElements.get("isocline-study")) return;

  const scriptUrl = document.currentScript?.getAttribute("src") ?? "";
  const DEFAULT_SITE = new URL("index.html", new URL(scriptUrl, document.baseURI)).href;
  const OPTIONS = ["figures", "sliders", "buttons", "equations"];
  /** How long a frame that has loaded may stay silent, in milliseconds. */
  const PATIENCE = 5000;

  // The transition does nothing visible. Its end says that the inherited colour changed, however the host changed it.
  const STYLE = `
    :host { display: block; margin-block: 1.5em; }
    :host([hidden]) { display: none; }
    div { min-height: 24rem; transition: color 1ms; }
    div.sized { min-height: 0; }
    iframe { display: block; width: 100%; height: 24rem; border: 0; }
    p { margin: 0; padding: 1em; border: 1px solid; border-radius: 8px; }`;

  /**
   * Takes away the indentation that the text has from the markup around it.
   * @param {string} text
   */
  function dedent(text) {
    const indents = text.match(/^[ \t]*(?=\S)/gm) ?? [];
    const least = indents.reduce((least, indent) => Math.min(least, indent.length), text.length);
    return `${text.replace(new RegExp(`^[ \\t]{0,${least}}`, "gm"), "").trim()}\n`;
  }

  /**
   * Light text means a dark page. A canvas reads the colour, whatever its notation.
   * @param {Element} element
   */
  function themeOf(element) {
    const context = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
    context.fillStyle = getComputedStyle(element).color;
    context.fillRect(0, 0, 1, 1);
    const [red, green, blue] = context.getImageData(0, 0, 1, 1).data;
    return 0.3 * red + 0.59 * green + 0.11 * blue > 140 ? "dark" : "light";
  }

  /** @param {URL} url */
  async function download(url) {
    const response = await fetch(url).catch(() => null);
    if (response?.ok) return response;
    const why = response ? `status ${response.status}` : "the page must be served, and the file from the same site";
    throw new Error(`The file ${url} could not be fetched (${why}).`);
  }

  /** Calls into one frame, and its news. */
  class Line {
    /** @type {Map<number, { resolve(value: any): void, reject(error: Error): void }>} */
    #waiting = new Map();
    #calls = 0;
    #port;

    /**
     * @param {Window} frame
     * @param {(news: string, detail: any) => void} hear
     */
    constructor(frame, hear) {
      const { port1, port2 } = new MessageChannel();
      this.#port = port1;
      port1.onmessage = ({ data: { id, news, value, error } }) => {
        if (news) return hear(news, value);
        if (error) this.#waiting.get(id)?.reject(Object.assign(new Error(), error));
        else this.#waiting.get(id)?.resolve(value);
        this.#waiting.delete(id);
      };
      // A sandboxed frame has no origin to name.
      frame.postMessage({ isocline: "connect" }, "*", [port2]);
    }

    /**
     * @param {keyof EmbedCalls} method
     * @param {unknown[]} args
     * @returns {Promise<any>}
     */
    call(method, ...args) {
      return new Promise((resolve, reject) => {
        this.#port.postMessage({ id: ++this.#calls, method, args });
        this.#waiting.set(this.#calls, { resolve, reject });
      });
    }

    close() {
      this.#port.close();
      for (const { reject } of this.#waiting.values()) reject(new Error("The study was taken out of the page."));
    }
  }

  /** @implements {IsoclineStudyElement} */
  class IsoclineStudy extends HTMLElement {
    static observedAttributes = ["theme"];
    #holder = document.createElement("div");
    #nearby = new IntersectionObserver(
      // Whatever goes wrong is shown in the element's place.
      (entries) => entries.some((entry) => entry.isIntersecting) && this.load().catch(() => {}),
      { rootMargin: "300px" },
    );
    /** @type {Promise<Line> | undefined} */
    #opened;
    /** @type {Line | undefined} */
    #line;

    constructor() {
      super();
      const style = new CSSStyleSheet();
      style.replaceSync(STYLE);
      const root = this.attachShadow({ mode: "open" });
      root.adoptedStyleSheets = [style];
      root.append(this.#holder);
      this.#holder.addEventListener("transitionend", () => this.attributeChangedCallback());
    }

    connectedCallback() {
      this.#nearby.observe(this);
    }

    disconnectedCallback() {
      this.#nearby.disconnect();
      this.#line?.close();
      this.#holder.replaceChildren();
      this.#opened = this.#line = undefined;
    }

    attributeChangedCallback() {
      this.#line?.call("theme", this.#theme()).catch(() => {});
    }

    async load() {
      await this.#open();
    }

    /** @param {Record<string, number | string | boolean>} values */
    async set(values) {
      await (await this.#open()).call("set", values);
    }

    async values() {
      return (await this.#open()).call("values");
    }

    /** @param {string} [task] */
    async run(task) {
      return (await this.#open()).call("run", task);
    }

    async stop() {
      await this.#line?.call("stop");
    }

    async link() {
      return (await this.#open()).call("link");
    }

    #theme() {
      const chosen = this.getAttribute("theme");
      return chosen === "light" || chosen === "dark" ? chosen : themeOf(this);
    }

    #open() {
      if (!this.isConnected) return Promise.reject(new Error("Put the <isocline-study> in the page first."));
      this.#opened ??= this.#start().catch((error) => {
        const message = Object.assign(document.createElement("p"), { role: "alert", textContent: error.message });
        this.#holder.replaceChildren(message);
        this.#holder.className = "sized";
        this.#announce("problem", { message: error.message });
        throw error;
      });
      return this.#opened;
    }

    async #start() {
      // Until then, the content may be only partly read.
      if (document.readyState === "loading") {
        await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
      }
      const source = new URL(this.getAttribute("src") ?? "", document.baseURI);
      const text = this.hasAttribute("src") ? (await download(source)).text() : this.#content();
      const [study, line] = await Promise.all([text, this.#frame()]);
      /** @type {string[]} */
      const names = await line.call("needs", study);
      const files = await Promise.all(
        names.map(async (name) => {
          const url = new URL(name.split("/").map(encodeURIComponent).join("/"), source);
          if (url.origin !== source.origin) throw new Error(`The data file ${name} must be on the study's own site.`);
          return /** @type {const} */ ([name, new Uint8Array(await (await download(url)).arrayBuffer())]);
        }),
      );
      await line.call("open", study, new Map(files));
      return line;
    }

    #content() {
      // The browser has read the `<y` of `x<y` as a tag and swallowed what follows, so the model would be another.
      const tag = this.querySelector(":not(script, pre, code)")?.localName;
      if (tag) throw new Error(`The study has the markup <${tag}> in it. Write \`&lt;\` for \`<\`, or use \`src\`.`);
      return dedent(this.textContent ?? "");
    }

    async #frame() {
      const url = new URL(this.getAttribute("site") ?? DEFAULT_SITE, document.baseURI);
      url.search = `embed&theme=${this.#theme()}`;
      for (const name of OPTIONS.filter((name) => this.hasAttribute(name))) {
        url.searchParams.set(name, this.getAttribute(name) ?? "");
      }
      const title = this.getAttribute("label") ?? "Interactive study";
      const frame = Object.assign(document.createElement("iframe"), { src: url.href, title, name: "isocline-study" });
      this.#holder.replaceChildren(frame);
      await new Promise((resolve) => frame.addEventListener("load", resolve));

      const line = new Line(/** @type {Window} */ (frame.contentWindow), (news, detail) => {
        if (news !== "height") return this.#announce(news, detail);
        frame.style.height = `${detail}px`;
        this.#holder.className = "sized";
      });
      this.#line = line;
      const silence = new Error(`Isocline was not found at ${url.href.split("?")[0]}. Say where it is with \`site\`.`);
      await Promise.race([
        line.call("theme", this.#theme()),
        new Promise((_, fail) => setTimeout(fail, PATIENCE, silence)),
      ]);
      return line;
    }

    /**
     * @param {string} name
     * @param {unknown} detail
     */
    #announce(name, detail) {
      this.dispatchEvent(new CustomEvent(`isocline-${name}`, { detail, bubbles: true }));
    }
  }

  customElements.define("isocline-study", IsoclineStudy);

  /**
   * Gives a plain frame from the other snippet its height and the page's theme.
   * @param {unknown} frame
   */
  function adopt(frame) {
    if (!(frame instanceof HTMLIFrameElement && frame.hasAttribute("data-isocline") && frame.contentWindow)) return;
    const line = new Line(frame.contentWindow, (news, detail) => {
      if (news === "height") frame.style.height = `${detail}px`;
    });
    frame.style.transition = "color 1ms";
    frame.ontransitionend = () => line.call("theme", themeOf(frame));
    line.call("theme", themeOf(frame));
  }

  document.addEventListener("load", (event) => adopt(event.target), { capture: true });
  document.querySelectorAll("iframe").forEach(adopt);
})();
