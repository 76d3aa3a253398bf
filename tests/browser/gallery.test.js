import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { app, dialog, verb } from "./app.js";
import { ROOT, read, run } from "./harness.js";

const examples = readdirSync(join(ROOT, "examples")).filter((name) => name.endsWith(".toml"));

test("every example has a card with a picture", async (t) => {
  const page = await app(t);
  await dialog(page, "Examples");
  await page.waitForFunction(
    (count) => document.querySelectorAll(".card:has(path)").length === count,
    {},
    examples.length,
  );
});

test("every study of the papers is in the gallery", async (t) => {
  const files = readdirSync(join(ROOT, "examples"), { recursive: true });
  const studies = files.filter((name) => /^(?!starters).+\/.+\.toml$/.test(name));
  const page = await app(t);
  await dialog(page, "Examples");
  const titles = await page.$$eval(".paper strong", (titles) => titles.map((title) => title.textContent));
  assert.deepEqual(titles.sort(), studies.map((name) => read(`examples/${name}`).match(/^title = "(.*)"/m)[1]).sort());
});

test("every example passes its checks", async (t) => {
  const page = await app(t);

  for (const name of examples) {
    const { checks } = await run(page, read(`examples/${name}`));
    assert.deepEqual(
      checks.filter((check) => !check.passed),
      [],
      name,
    );
  }
});

for (const [width, theme] of [
  [1360, "light"],
  [375, "dark"],
]) {
  test(`at ${width} pixels, ${theme}, nothing overflows and axe finds nothing serious`, async (t) => {
    const prepare = async (page) => {
      await page.setViewport({ width, height: 800 });
      await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: theme }]);
    };
    const page = await app(t, read("examples/influenza.toml"), { prepare });
    await page.evaluate(read("node_modules/axe-core/axe.min.js"));
    const faults = async () => {
      const { violations } = await page.evaluate(() => window.axe.run());
      const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
      return serious.map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.target).join(", ")}`);
    };
    await verb(page, "infer");
    assert.deepEqual(await faults(), []);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
    for (const title of ["Examples", "My studies", "Export", "Share", "Embed"]) {
      await dialog(page, title);
      assert.deepEqual(await faults(), [], title);
      await page.keyboard.press("Escape");
    }
  });
}
