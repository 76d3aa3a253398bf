import assert from "node:assert/strict";
import { test } from "node:test";
import { KINDS_OF_STEP, wander } from "./random.js";

test("random steps change no other study, lose no file and leak no data", async (t) => {
  const taken = await wander(t, Number(process.env.DOCUMENT_SEED ?? 1), 150);
  assert.deepEqual(new Set(taken), new Set(KINDS_OF_STEP));
});
