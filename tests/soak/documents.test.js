// Thousands of random steps in the real page.

import { test } from "node:test";
import { wander } from "../browser/random.js";

const FIRST_SEED = Number(process.env.DOCUMENT_SEED ?? 100);
const SESSIONS = 20;
const STEPS = 100;

for (let seed = FIRST_SEED; seed < FIRST_SEED + SESSIONS; seed++) {
  test(`${STEPS} random steps from seed ${seed}`, (t) => wander(t, seed, STEPS));
}
