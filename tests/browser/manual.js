import { readFileSync } from "node:fs";

/** The first block of code after a heading of a page of the docs. */
export function codeUnder(page, heading) {
  const text = readFileSync(new URL(`../../docs/${page}.md`, import.meta.url), "utf8");
  return text.slice(text.indexOf(`# ${heading}\n`)).match(/^(`{3,})\w+\n(.*?)^\1$/ms)[2];
}
