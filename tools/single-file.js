// The site as one HTML file.

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { SITE } from "./browser.js";

/** @type {Record<string, string>} */
const TYPES = { ".wasm": "application/wasm", ".woff2": "font/woff2" };
const FONT = /url\("?(\w+\.woff2)"?\)/g;

/** @param {string} text As the page's policy knows it. */
const hash = (text) => createHash("sha256").update(text.replaceAll("\r\n", "\n")).digest("base64");

/** The page with every file that it loads turned into a data URL, which works from disk and in any sandbox. */
export function singleFile() {
  /** @param {string} name */
  const inline = (name) => {
    const type = TYPES[extname(name)] ?? "text/javascript";
    return `data:${type};base64,${readFileSync(join(SITE, name), "base64")}`;
  };
  const unhashed = ["unpack.js", "unpack_bg.wasm", "poster.js", "poster.lzma", "worker.js", "worker_bg.wasm"];
  const links = unhashed.map((name) => `<link id="${name}" href="${inline(name)}">\n`);
  let page = readFileSync(join(SITE, "index.html"), "utf8");
  // The policy allows each style by its hash, which changes with the font's address.
  for (const [, style] of page.matchAll(/<style[^>]*>(.*?)<\/style>/gs)) {
    const inlined = style.replace(FONT, (_, name) => `url("${inline(name)}")`);
    page = page.replace(style, () => inlined).replace(hash(style), hash(inlined));
  }
  return page
    .replace(/"\.\/(page-\w+\.(?:js|wasm))"/g, (_, name) => `"${inline(name)}"`)
    .replace(/"default-src[^"]*"/, (policy) => policy.replaceAll("'self'", "data:"))
    .replace("</head>", (tag) => links.join("") + tag);
}
