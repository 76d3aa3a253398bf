// Snippets from the docs, ready to run against the site under test.

import { site } from "./harness.js";
import { codeUnder } from "./manual.js";

/** The file that the snippets read. */
export const DECAY_FILE = { "decay.csv": "t,count\n0,10.1\n1,6.0\n2,3.8\n3,2.1\n4,1.5\n" };

export function snippet(page, heading) {
  return codeUnder(page, heading).replaceAll("https://example.org/isocline/", site.url);
}
