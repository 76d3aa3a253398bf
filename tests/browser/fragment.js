// Reading a link as docs/sharing.md describes it, with none of the product's code.

import { inflateRawSync } from "node:zlib";

/** All that the first link in a text holds, as one string. Empty if there is none. */
export function unpacked(text) {
  const body = text.match(/\bv1\.\d+\.([\w-]+)\./)?.[1];
  return body ? String(inflateRawSync(Buffer.from(body, "base64url"))) : "";
}

export const stampOf = (link) => JSON.parse(unpacked(link).split("\n")[0]).stamp;
