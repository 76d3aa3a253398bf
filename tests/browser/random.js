// A user who takes seeded random steps in the real page. tests/documents/random.rs takes thousands under the same rules.
//
// It knows only the page's controls and format 1 of saved work, so SITE can point it at any build.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { inflateRawSync } from "node:zlib";
import { DECAY, EDITOR, until } from "./app.js";
import { open } from "./harness.js";
import { drag, paste, savedStudies } from "./saved.js";

/** Every table begins with this reading, followed by its own number. Nothing else holds it. */
const READING = "1.0987";
const table = (number) => `time,x\n0,${READING}${number}1\n1,2.1\n2,3.9\n3,6.2\n4,8.1\n5,9.2\n6,${10 + number}.7\n`;
const study = (title) => DECAY.replace("Decay", title).replace("k = 0.5", "k = 0.5\nobserve x ~ normal(x, 0.1)");
/** In milliseconds: a little longer than the page waits before it writes its address. */
const ADDRESS_PAUSE = 450;

/** Mulberry32. Gives a function that picks one of some items. */
function picker(seed) {
  let state = seed;
  return (items) => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return items[((mixed ^ (mixed >>> 14)) >>> 0) % items.length];
  };
}

function holdsReadings(url) {
  const body = url.match(/#v1\.\d+\.([\w-]+)/)?.[1];
  return Boolean(body) && inflateRawSync(Buffer.from(body, "base64url")).includes(READING);
}

/** Clicks, once it is there, the control with these words. */
const press = (page, words, selector = "button") =>
  page.waitForFunction(
    (words, selector) => {
      const controls = [...document.querySelectorAll(`:is(${selector}):not(:disabled)`)];
      const control = controls.find((control) => control.checkVisibility() && control.textContent.includes(words));
      control?.click();
      return Boolean(control);
    },
    { polling: 10 },
    words,
    selector,
  );

const shown = (page) => page.$eval(EDITOR, (editor) => editor.value);
const fileOf = (text) => text.match(/^file = "(.*)"/m)?.[1];
const showsText = (page, test) => until(async () => test(await shown(page)));
const showsReading = (page, contents) =>
  page.waitForFunction(
    (cell) => document.querySelector(".data-panel")?.textContent.includes(cell),
    { polling: 10, timeout: 15_000 },
    contents.match(/1\.0987\d*/)[0],
  );

async function showStudyFile(page) {
  await page.bringToFront();
  await press(page, "Study file");
  await page.waitForSelector('textarea[aria-label="Study file"]');
  await showsText(page, (text) => text.includes("model"));
}

async function closeDialog(page) {
  await page.keyboard.press("Escape");
  await page.waitForFunction(() => !document.querySelector("dialog[open]"), { polling: 10 });
}

/** Gives the row of My studies for `saved[index]`, where `saved` is newest first. */
async function rowOf(page, index) {
  await press(page, "My studies");
  return page.waitForSelector(`dialog[open] .list li:nth-child(${index + 1})`);
}

/** Each step gives false if it cannot be taken now. `mayChange` starts as the saved studies that are on the screen. */
const STEPS = {
  async edit(user) {
    const type = (editor, number) => {
      editor.value = editor.value.replace(/^title = .*/m, `title = "Edit ${number}"`);
      editor.dispatchEvent(new InputEvent("input", { bubbles: true }));
    };
    await user.page.$eval(EDITOR, type, user.count);
  },
  async drop(user) {
    // A study that has been edited with its own file must keep that file.
    if (fileOf(user.text) && user.text.includes('title = "Edit') && user.last === "edit") user.mayChange = [];
    user.given.set(`file-${user.count}.csv`, table(user.count));
    await drag(user.page, { [`file-${user.count}.csv`]: table(user.count) });
    await showsReading(user.page, table(user.count));
  },
  async paste(user) {
    await paste(user.page, table(user.count));
    await showsReading(user.page, table(user.count));
  },
  async starter(user) {
    if (!["drop", "paste"].includes(user.last)) return false;
    await press(user.page, "Start from my data");
    await press(user.page, "Logistic growth", "dialog[open] button");
    await user.page.waitForFunction(() => !document.querySelector("dialog[open]"), { polling: 10 });
    await showsText(user.page, (text) => text !== user.text);
  },
  async undo(user) {
    const undo = () => [...document.querySelectorAll("header button")].find((it) => it.textContent === "Undo").click();
    await user.page.evaluate(undo);
  },
  async openFile(user) {
    user.mayChange = [];
    await drag(user.page, { "study.toml": study(`File ${user.count}`) });
    await showsText(user.page, (text) => text === study(`File ${user.count}`));
  },
  async openSaved(user) {
    const chosen = user.pick(user.saved);
    if (!chosen) return false;
    user.mayChange = [];
    await (await rowOf(user.page, user.saved.indexOf(chosen))).$eval("button", (button) => button.click());
    await showsText(user.page, (text) => text === chosen.text);
  },
  async link(user) {
    user.mayChange = [];
    const name = `linked-${user.count}.csv`;
    const text = `${study(`Link ${user.count}`)}[data]\nfile = "${name}"\n`;
    user.given.set(name, table(user.count));
    await sleep(ADDRESS_PAUSE);
    const follow = async (text, files) => location.assign(await isocline.link(text, { files }));
    await user.page.evaluate(follow, text, { [name]: table(user.count) });
    await showsText(user.page, (shown) => shown === text);
    await sleep(ADDRESS_PAUSE);
  },
  async back(user) {
    if (!(await user.page.evaluate(() => navigation.canGoBack))) return false;
    user.mayChange = [];
    await user.page.evaluate(() => navigation.back().finished.catch(() => {}));
    await sleep(ADDRESS_PAUSE);
  },
  async reload(user) {
    user.mayChange = [];
    await user.page.reload();
    await showStudyFile(user.page);
  },
  async secondTab(user) {
    user.mayChange = [];
    if (user.other && user.pick([true, false])) {
      [user.page, user.other] = [user.other, user.page];
    } else {
      await user.other?.close();
      user.other = user.page;
      user.page = await open(user.t, { url: user.other.url(), context: user.other.browserContext() });
    }
    await showStudyFile(user.page);
  },
  async delete(user) {
    const chosen = user.pick(user.saved);
    if (!chosen) return false;
    user.mayChange = [chosen.id];
    await (await rowOf(user.page, user.saved.indexOf(chosen))).$eval("button:last-child", (button) => button.click());
    await closeDialog(user.page);
  },
  async share(user) {
    user.mayChange = [];
    await press(user.page, "Share");
    const field = await user.page.waitForSelector("dialog[open] textarea");
    assert(!holdsReadings(await field.evaluate((field) => field.value)), "A link holds data that were not chosen.");
    await closeDialog(user.page);
  },
};
/** Those named twice are twice as likely. */
const CHOICES = [...Object.keys(STEPS), "edit", "edit", "drop", "starter", "starter", "starter", "undo"];

async function check(user) {
  const saved = await savedStudies(user.page);
  for (const before of user.saved.filter(({ id }) => !user.mayChange.includes(id))) {
    const after = saved.find(({ id }) => id === before.id);
    assert.deepEqual(after, before, "Another study has changed.");
  }
  for (const { text, files } of saved.filter(({ text }) => fileOf(text))) {
    const name = fileOf(text);
    assert(files[name], `A saved study lacks ${name}.`);
    assert.equal(files[name], user.given.get(name) ?? files[name], "A saved study has another's file.");
  }
  const name = fileOf(await shown(user.page));
  if (name) {
    await showsReading(user.page, user.given.get(name) ?? READING).catch((cause) => {
      throw new Error(`The open study lacks ${name}.`, { cause });
    });
  }
  assert(!holdsReadings(await user.page.evaluate(() => location.href)), "The address holds data.");
  user.saved = saved;
}

/** Takes `steps` steps in a browser with nothing saved, and gives the names of those taken. */
export async function wander(t, seed, steps) {
  const user = { t, page: await open(t), pick: picker(seed), saved: [], given: new Map(), count: 0 };
  const taken = [];
  await showStudyFile(user.page);
  while (taken.length < steps) {
    const name = user.pick(CHOICES);
    user.count++;
    user.text = await shown(user.page);
    user.mayChange = user.saved.filter(({ text }) => text === user.text).map(({ id }) => id);
    try {
      if ((await STEPS[name](user)) === false) continue;
      await check(user);
    } catch (cause) {
      throw new Error(`Seed ${seed}, after ${[...taken, name].join(", ")}: ${cause.message}`, { cause });
    }
    user.last = name;
    taken.push(name);
  }
  return taken;
}

export const KINDS_OF_STEP = Object.keys(STEPS);
