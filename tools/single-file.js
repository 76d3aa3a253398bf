// The site as one HTML file.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { SITE } from "./browser.js";

/** The page with every file that it loads turned into a data URL, which works from disk and in any sandbox. */
export function singleFile() {
  /** @param {string} name */
  const inline = (name) => {
    const type = name.endsWith(".wasm") ? "application/wasm" : "text/javascript";
    return `data:${type};base64,${readFileSync(join(SITE, name), "base64")}`;
  };
  const unhashed = ["unpack.js", "unpack_bg.wasm", "poster.js", "poster.lzma", "worker.js", "worker_bg.wasm"];
  const links = unhashed.map((name) => `<link id="${name}" href="${inline(name)}">\n`);
  return readFileSync(join(SITE, "index.html"), "utf8")
    .replace(/"\.\/(page-\w+\.(?:js|wasm))"/g, (_, name) => `"${inline(name)}"`)
    .replace('url("math.woff2")', () => `url("${inline("math.woff2")}")`)
    .replace(/"default-src[^"]*"/, (policy) => policy.replaceAll("'self'", "data:"))
    .replace("</head>", (tag) => links.join("") + tag);
}
