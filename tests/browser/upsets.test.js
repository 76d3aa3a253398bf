import { test } from "node:test";
import { app } from "./app.js";
import { editDuringRun, killWorkers, PACED, runThrough, setPace, startAndStop } from "./upsets.js";

test("an edit during a run, Stop, and the loss of every worker leave nothing stale or lost", async (t) => {
  const page = await app(t, PACED);
  await editDuringRun(page, 2);
  await runThrough(page);
  for (const milliseconds of [0, 5, 20]) await startAndStop(page, milliseconds);
  await killWorkers(page);
  await setPace(page, 0.5);
  await runThrough(page);
});
