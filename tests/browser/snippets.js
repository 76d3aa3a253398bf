// Snippets from the docs, ready to run against the site under test.

import { read, site } from "./harness.js";

/** The file that the snippets read. */
export const DECAY_FILE = { "decay.csv": "t,count\n0,10.1\n1,6.0\n2,3.8\n3,2.1\n4,1.5\n" };

/** The first block of code after a heading of a page of the docs. */
export function snippet(page, heading) {
  const text = read(`docs/${page}.md`);
  const [, , code] = text.slice(text.indexOf(`# ${heading}\n`)).match(/^(`{3,})\w+\n(.*?)^\1$/ms);
  return code.replaceAll("https://example.org/isocline/", site.url);
}
