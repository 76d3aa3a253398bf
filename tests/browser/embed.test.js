// Embeds on a page from another origin: the element, the plain frame, the host's calls, and the author's dialog.

import assert from "node:assert/strict";
import { test } from "node:test";
import { call, frameOf, host, infer, SCRIPT } from "./embeds.js";
import { click, open, rows, run, see, site } from "./harness.js";
import { DECAY, ENDLESS, FILES } from "./studies.js";

const element = (study, attributes = "") => `<isocline-study ${attributes}>${study}</isocline-study>`;
const names = (frame, name) => frame.$$eval(`[${name}]`, (all, name) => all.map((it) => it.getAttribute(name)), name);

test("six embeds load when scrolled to, work apart, and train only on a click", async (t) => {
  const spaced = `${element(DECAY)}<p style="height: 1500px"></p>`;
  const page = await host(t, `${SCRIPT}<input autofocus>${spaced.repeat(6)}`, FILES);
  await page.evaluate(() => {
    window.heard = [];
    const index = (event) => [...document.querySelectorAll("isocline-study")].indexOf(event.target);
    for (const kind of ["progress", "result"])
      addEventListener(`isocline-${kind}`, (event) => heard.push(index(event)));
  });
  await frameOf(page, 0);
  assert.equal(page.frames().length, 2);
  const frames = [];
  for (let index = 0; index < 6; index++) frames.push(await frameOf(page, index));
  assert.deepEqual(await page.evaluate(() => [heard, document.activeElement.localName]), [[], "input"]);

  await call(page, 2, "set", { start: 12 });
  const starts = await Promise.all(frames.map(async (_, index) => (await call(page, index, "values")).start));
  assert.deepEqual(starts, [10, 10, 12, 10, 10, 10]);

  await infer(frames[5]);
  await frames[5].waitForSelector(".headline");
  assert.deepEqual(await page.evaluate(() => [...new Set(heard)]), [5]);
});

test("the host sets values, runs, hears results, and gets clear refusals", async (t) => {
  const page = await host(t, SCRIPT + element(DECAY) + element(ENDLESS), FILES);
  await page.evaluate(() => {
    for (const kind of ["change", "result"])
      addEventListener(`isocline-${kind}`, (event) => (window[kind] = event.detail));
  });
  await call(page, 0, "set", { start: 9.5, k: 0.25, seed: 4, "infer.draws": 2000 });
  await page.waitForFunction(() => window.change?.start === 9.5 && window.change.k === 0.25);
  await assert.rejects(call(page, 0, "set", { start: 1, strat: 2 }), /no slider `strat`.*`start`/);
  await assert.rejects(call(page, 0, "set", { start: 1, "infer.drawz": 2 }), /drawz/);
  await assert.rejects(call(page, 0, "set", { start: "x" }), /finite number/);
  await assert.rejects(call(page, 0, "run", "inferr"), /`infer`/);

  const [result, app] = [await call(page, 0, "run"), await open(t)];
  const same = `seed = 4\n${DECAY.replace("start = 10", "start = 9.5")}draws = 2000`;
  assert.equal(result.digest, (await run(app, same, { files: FILES })).digest);
  assert.equal(rows(result.tables.draws).length, 2000);
  assert.equal(await page.evaluate(() => result.digest), result.digest);
  assert.equal((await run(app, await call(page, 0, "link"))).reproduced, true);

  await page.bringToFront();
  await page.$$eval("isocline-study", ([, it]) => it.addEventListener("isocline-progress", it.stop, { once: true }));
  await assert.rejects(call(page, 1, "run"), /Stopped/);
});

test("an embed shows what its author chose, fits its height, and follows the page's colours", async (t) => {
  const chosen = element("", 'src="study.toml" figures="traces" sliders="k" buttons="" equations="editable"');
  const page = await host(t, SCRIPT + element(DECAY) + chosen, { ...FILES, "study.toml": DECAY });
  const usual = await frameOf(page, 0);
  assert.deepEqual([await names(usual, "data-name"), await names(usual, "data-verb")], [["k", "start"], ["infer"]]);
  assert.equal(await usual.$("textarea"), null);

  await call(page, 1, "run");
  const frame = await frameOf(page, 1);
  const shown = await Promise.all(["data-figure", "data-name", "data-verb"].map((name) => names(frame, name)));
  assert.deepEqual(shown, [["traces"], ["k"], []]);
  assert(await frame.$("textarea:not([readonly])"));
  await frame.waitForFunction(() => Math.abs(innerHeight - document.body.getBoundingClientRect().height) <= 1);

  const ink = () => frame.$eval("body", (body) => Number(getComputedStyle(body).color.match(/\d+/)));
  assert((await ink()) < 100);
  await page.$eval("body", (body) => body.style.setProperty("color", "oklch(0.9 0 0)"));
  await frame.waitForSelector("[data-theme=dark]");
  assert((await ink()) > 200);
});

test("an embed neither moves the page nor keeps the wheel", async (t) => {
  const page = await host(t, `${SCRIPT}${element(DECAY)}<p style="height: 3000px"></p>`, FILES);
  const frame = await frameOf(page);
  await call(page, 0, "run");
  assert.equal(await page.evaluate(() => scrollY), 0);
  await frame.hover("canvas");
  await page.mouse.wheel({ deltaY: 300 });
  await page.waitForFunction(() => scrollY >= 300);
});

test("an embed that cannot load says why", async (t) => {
  const swallowed = element(`model = "x' = if(x<y, 1, 0); y = if(x>2, 1, 0)"`);
  const page = await host(t, SCRIPT + element(DECAY) + swallowed);
  await assert.rejects(call(page, 0, "load"), /decay\.csv could not be fetched \(status 404\)/);
  await assert.rejects(call(page, 1, "load"), /&lt;/);
  assert.equal((await page.$$("isocline-study >>> [role=alert]")).length, 2);
});

test("the dialog's snippets run as its preview does, and markup in a study stays text", async (t) => {
  const title = `</isocline-study>"><img src=x onerror=alert(1)> &amp; a<b`;
  const study = DECAY.replace('"Decay"', `'${title}'`);
  const url = await (await open(t)).evaluate((study, files) => isocline.link(study, { files }), study, FILES);
  const app = await open(t, { url });
  await click(app, "Embed");
  await app.waitForSelector("dialog .embed [data-name=k]");
  await app.click("dialog input[value=start]");
  await app.waitForSelector("dialog .embed [data-name=start]", { hidden: true });
  // No run has yet said which figures it gives.
  await app.locator("dialog input[value=prior_curves]").click();
  await app.waitForSelector("dialog .embed [data-figure=prior_curves]", { hidden: true });
  const snippet = () => app.$eval("[aria-label=Snippet]", (field) => field.value);
  const asElement = await snippet();
  assert.match(asElement, /file = "decay.csv"/);
  await click(app, "Include my data");
  await click(app, "Frame");
  await app.waitForFunction(() => document.querySelector("[aria-label=Snippet]").value.startsWith("<iframe"));

  const page = await host(t, asElement + (await snippet()), FILES);
  const plain = await page.waitForSelector("iframe");
  for (const [holder, frame] of [
    [await page.$("isocline-study"), await frameOf(page)],
    [plain, await plain.contentFrame()],
  ]) {
    await holder.scrollIntoView();
    await see(frame, title);
    await frame.waitForSelector("[data-name=k]");
    assert.deepEqual(await names(frame, "data-name"), ["k"]);
    await infer(frame);
    await frame.waitForSelector("[data-figure=posterior]");
    assert.equal(await frame.$("[data-figure=prior_curves]"), null);
    await frame.waitForFunction(() => Math.abs(innerHeight - document.body.getBoundingClientRect().height) <= 1);
    assert((await frame.$eval("header a", (link) => link.href)).startsWith(site.url));
    assert.deepEqual([await page.$("img"), await frame.$("img")], [null, null]);
  }
});
