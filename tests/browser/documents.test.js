// Studies as documents, in the page. tests/documents has many more cases of the same rules.

import assert from "node:assert/strict";
import { test } from "node:test";
import { app, DECAY, dialog, downloads, EDITOR, replace, studyText, text, until, value, verb } from "./app.js";
import { click, open, read, see } from "./harness.js";
import { drag, paste, savedStudies, shortcut } from "./saved.js";

const OBSERVED = DECAY.replace("k = 0.5", "k = 0.5\nobserve x ~ normal(x, 0.1)");
const table = (mark) => `time,x\n0,1.0${mark}\n1,2.1\n2,3.9\n3,6.2\n4,8.1\n5,9.2\n6,9.7\n`;
const showsFile = (page, mark) =>
  page.waitForFunction((cell) => document.querySelector(".data-panel")?.textContent.includes(cell), {}, `1.0${mark}`);
const showsModel = (page, pattern) => until(async () => pattern.test(await value(page)));
const files = async (page) => (await savedStudies(page)).map((study) => Object.values(study.files)[0]);

async function withFile(t, options) {
  const page = await app(t, OBSERVED, options);
  await drag(page, { "mine.csv": table(111) });
  await showsFile(page, 111);
  return page;
}

async function start(page) {
  const before = await value(page);
  await dialog(page, "Start from my data");
  await click(page, "Logistic growth");
  await until(async () => (await value(page)) !== before);
}

async function openSaved(page, words) {
  await dialog(page, "My studies");
  await page.locator(`.studies button::-p-text(${words})`).click();
}

test("a second file and starter leave the first study whole, and no stray entry", async (t) => {
  const page = await app(t);
  await drag(page, { "first.csv": table(111) });
  await showsFile(page, 111);
  await start(page);
  await page.$eval(EDITOR, (editor) => editor.focus());
  await page.keyboard.sendCharacter("\n");
  await drag(page, { "second.csv": table(2222).replace("9.7", "19.7") });
  await see(page, "keeps its own data");
  await showsFile(page, 2222);
  await start(page);
  assert.deepEqual(await files(page), [table(2222).replace("9.7", "19.7"), table(111)]);
  await openSaved(page, "first.csv");
  await showsFile(page, 111);
});

test("Undo stays in its own study, and reopening one makes no conflict", async (t) => {
  const page = await app(t, DECAY);
  const setUntil = async (time) => {
    await page.locator('[name="simulate.until"]').fill(time);
    await page.keyboard.press("Enter");
  };
  const undo = async (times) => {
    await page.focus(EDITOR);
    for (let time = 0; time < times; time++) await shortcut(page, "z");
  };
  await replace(page, "k = 0.5", "k = 2");
  await setUntil("7");
  const edited = await studyText(page);
  await drag(page, { "other.toml": DECAY.replace("Decay", "Other") });
  await see(page, "Other");
  await replace(page, "k = 0.5", "k = 3");
  await undo(4);
  assert.equal(await studyText(page), DECAY.replace("Decay", "Other"));
  await openSaved(page, "Decay");
  await showsModel(page, /k = 2/);
  assert.equal(await studyText(page), edited);
  await replace(page, "k = 2", "k = 4");
  await undo(3);
  assert.equal(await studyText(page), DECAY);
  await replace(page, "k = 0.5", "k = 5");
  assert.equal((await savedStudies(page)).length, 2);
  assert.equal(await page.$(".notice"), null);
});

test("Back, Forward and a second tab find the study with its file, and another browser a link", async (t) => {
  const page = await withFile(t);
  const address = page.url();
  await page.goto(await page.evaluate((study) => isocline.link(study), DECAY.replace("Decay", "Linked")));
  await see(page, "Linked");
  await page.goBack();
  await showsFile(page, 111);
  await page.goForward();
  await see(page, "Linked");
  const second = await open(t, { url: address, context: page.browserContext() });
  await showsFile(second, 111);
  await replace(second, "k = 0.5", "k = 2");
  assert.deepEqual(await files(second), [table(111)]);
  await see(await open(t, { url: address }), "needs the file");
});

test("a file of 18 MB is stored by the time that its name shows", async (t) => {
  const page = await app(t, OBSERVED);
  const cells = ",1.000000000001".repeat(20);
  const header = Array.from({ length: 20 }, (_, column) => `,c${column}`).join("");
  const large = `time,x${header}\n${Array.from({ length: 59_000 }, (_, row) => `${row},1${cells}\n`).join("")}`;
  assert(large.length > 18e6);
  await page.evaluate(() => {
    const reloadAtOnce = () => document.body.textContent.includes("large.csv") && location.reload();
    new MutationObserver(reloadAtOnce).observe(document.body, { subtree: true, childList: true, characterData: true });
  });
  await Promise.all([page.waitForNavigation({ timeout: 120_000 }), drag(page, { "large.csv": large })]);
  await see(page, "59,000 rows in use");
});

test("a double click deletes one study, which can be brought back then or later", async (t) => {
  const page = await withFile(t);
  await drag(page, { "other.toml": DECAY.replace("Decay", "Other") });
  await see(page, "Other");
  await dialog(page, "My studies");
  const button = ".studies li:last-child button:last-child";
  await page.click(button, { count: 2 });
  await see(page, "Deleted. Undo");
  assert.deepEqual(await files(page), [undefined]);
  await page.click(button);
  assert.deepEqual(await files(page), [table(111), undefined]);
  await page.click(button);
  await page.reload();
  await dialog(page, "My studies");
  await click(page, "Deleted and replaced");
  await click(page, "Restore");
  assert.deepEqual(await files(page), [table(111), undefined]);
});

test("cutting and pasting an example's equations changes nothing", async (t) => {
  const page = await app(t);
  const example = await studyText(page);
  await page.focus(EDITOR);
  for (const letter of "ax") await shortcut(page, letter);
  assert.equal(await value(page), "");
  await shortcut(page, "v");
  assert.equal(await studyText(page), example);
  assert.deepEqual(await savedStudies(page), []);
});

test("after an edit and a reload, an example's data are still public and its title gives way to a file", async (t) => {
  const page = await app(t, read("examples/influenza.toml"));
  await replace(page, "N = 763", "N = 764");
  await page.reload();
  await dialog(page, "Share");
  const reader = await open(t, { url: await value(page, "dialog[open] textarea") });
  assert.match(await studyText(reader), /N = 764.*6,298/s);
  await page.keyboard.press("Escape");
  await drag(page, { "mine.csv": table(111) });
  await showsFile(page, 111);
  assert.equal(await text(page, "h1"), "mine.csv");
});

test("a pasted table replaces the data until Undo, and a pasted email does not", async (t) => {
  const page = await app(t, OBSERVED);
  await paste(page, table(111).replaceAll(",", "\t"));
  await showsFile(page, 111);
  await paste(page, "Hi Ana,\n\nCan we meet at 10 on 3 March, in room 214?\nI have 2 more plates.\n\nBo\n555 0134\n");
  await see(page, "no table");
  assert.deepEqual(await files(page), [table(111).replaceAll(",", "\t")]);
  await paste(page, table(222));
  await showsFile(page, 222);
  await shortcut(page, "z");
  await showsFile(page, 111);
});

for (const [answer, status, words] of [
  [true, "Saved", "has promised to keep these"],
  [false, "Saved for now", "has not promised to keep these"],
]) {
  test(`the browser is asked to keep saved work, and the page says when it answers ${answer}`, async (t) => {
    const answering = (answer) => {
      if (!navigator.storage) return;
      navigator.storage.persist = async () => {
        window.wasAsked = true;
        return answer;
      };
    };
    const page = await app(t, DECAY, { prepare: (page) => page.evaluateOnNewDocument(answering, answer) });
    assert.equal(await page.evaluate(() => window.wasAsked), undefined);
    await replace(page, "k = 0.5", "k = 2");
    await page.waitForFunction(() => window.wasAsked);
    await until(async () => (await text(page, ".save-status")) === status);
    await dialog(page, "My studies");
    await see(page, words);
  });
}

test("one archive holds every study, and dropping it adds those that are missing", async (t) => {
  const page = await withFile(t);
  await drag(page, { "other.toml": DECAY.replace("Decay", "Other") });
  await see(page, "Other");
  await dialog(page, "My studies");
  const archive = await (await downloads(page))("[data-saves=archive]", "isocline-studies.zip");
  const other = await app(t);
  await drag(other, { "isocline-studies.zip": archive });
  await see(other, "Added 2 studies");
  await drag(other, { "isocline-studies.zip": archive });
  await see(other, "already had 2 of the 2");
  const contents = async (page) =>
    (await savedStudies(page)).map(({ text, files }) => JSON.stringify([text, files])).sort();
  assert.deepEqual(await contents(other), await contents(page));
});

test("the last result is shown on reopening, with its build, until the study is run again", async (t) => {
  const page = await withFile(t);
  await verb(page, "simulate");
  const headline = await text(page, ".result .headline");
  await page.waitForFunction(() => Object.values(localStorage).some((entry) => entry.includes('"result"')));
  await page.reload();
  await page.waitForSelector(".last-result [data-figure=series] canvas[width]");
  assert.equal(await text(page, ".last-result .headline"), headline);
  assert.match(await text(page, ".last-result .stale-note"), /by Isocline \d+\.\d+\.\d+\+\w+\.Run again$/);
  await replace(page, "k = 0.5", "k = 2");
  await see(page, "The study has changed since.");
  await verb(page, "simulate");
  assert.equal(await page.$(".last-result"), null);
});
