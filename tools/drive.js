// Opens the built site in a browser, runs a script of Puppeteer calls against it, and takes a screenshot.
//
//   node tools/drive.js [--study FILE] [--width 390] [--dark] [--firefox] [--out shot.png] ['await page.click(...)']
//
// The script may use `page`, `url`, `click(text)`, `see(text)`, `shot(path)` and `sleep(milliseconds)`. What it
// returns is printed, and so is the page's console.

import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { click, launch, see, serve } from "./browser.js";

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    study: { type: "string" },
    width: { type: "string", default: "1360" },
    dark: { type: "boolean" },
    firefox: { type: "boolean" },
    out: { type: "string" },
  },
});

const [site, browser] = await Promise.all([serve(), launch(options.firefox ? "firefox" : "chrome")]);
try {
  const page = await browser.newPage();
  page.on("console", (message) => console.log(`${message.type()}: ${message.text()}`));
  page.on("pageerror", (error) => console.log(`uncaught: ${error}`));
  await page.setViewport({ width: Number(options.width), height: 900 });
  if (options.dark) await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
  await page.goto(site.url);
  if (options.study) {
    const link = await page.evaluate((text) => isocline.link(text), readFileSync(options.study, "utf8"));
    await page.goto("about:blank");
    await page.goto(link);
  }
  await page.waitForFunction(() => "wasmBindings" in window);

  const tools = {
    page,
    sleep,
    url: site.url,
    /** @param {string} text */
    click: (text) => click(page, text),
    /** @param {string} text */
    see: (text) => see(page, text),
    /** @param {string} path */
    shot: (path) => page.screenshot({ path, fullPage: true }),
  };
  const script = new Function(
    ...Object.keys(tools),
    `return (async () => { ${positionals[0] ?? "await sleep(1000)"} })()`,
  );
  try {
    console.log((await script(...Object.values(tools))) ?? "Done.");
  } finally {
    if (options.out) await tools.shot(options.out);
  }
} finally {
  await browser.close();
  site.close();
}
