// An embed's line to the page around it: calls come in, and news goes out. src/embed/isocline-study.js is the other end.
//
// Any page may connect. An embed reads no storage, so a host can learn only what it put in and what came of it.
if (new URLSearchParams(location.search).has("embed")) {
  /** @type {MessagePort | undefined} */
  let host;

  /** @type {(news: string, value: unknown) => void} */
  const tell = (news, value) => host?.postMessage({ news, value });

  const measure = () => {
    const height = document.querySelector(".embed")?.getBoundingClientRect().height;
    if (height) tell("height", Math.ceil(height));
  };

  /** @param {unknown} theme */
  const setTheme = (theme) => {
    if (theme === "light" || theme === "dark") document.documentElement.dataset.theme = theme;
  };

  /** @type {EmbedCalls} */
  const calls = {
    // It answers before the wasm has arrived, which tells the host that this is Isocline.
    theme(theme) {
      setTheme(theme);
      pageStarted.then((page) => page.embedThemeChanged()).catch(() => {});
    },
    // Where the poster cannot run, the page has a reason to give.
    needs: (study) =>
      poster.needs(study).then(
        (name) => (name ? [name] : []),
        () => [],
      ),
    async open(study, files) {
      poster.give([study, [...files.values()][0]]);
      await (await pageStarted).embedOpen(study, files);
    },
    set: async (values) => (await pageStarted).embedSet(values),
    values: async () => (await pageStarted).embedValues(),
    run: async (task) => (await pageStarted).embedRun(task),
    stop: async () => (await pageStarted).embedStop(),
    link: async () => (await pageStarted).embedLink(),
  };

  addEventListener("message", ({ source, data, ports: [port] }) => {
    if (source !== parent || data?.isocline !== "connect" || !port) return;
    host = port;
    port.onmessage = async ({ data: { id, method, args } }) => {
      try {
        port.postMessage({ id, value: await Reflect.apply(Reflect.get(calls, method), null, args) });
      } catch (error) {
        const { name, message } = /** @type {Error} */ (error);
        port.postMessage({ id, error: { name, message } });
      }
    };
    measure();
  });

  setTheme(new URLSearchParams(location.search).get("theme"));
  addEventListener("DOMContentLoaded", () => new ResizeObserver(measure).observe(document.body));
  window.tellHost = tell;
}
