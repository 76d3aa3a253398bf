// Working the app as a person would.

import { mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { open } from "./harness.js";

export const EDITOR = ".editor textarea";
export const DECAY = `title = "Decay"
model = """
x' = -k*x
x(0) = 1
k = 0.5
"""

[simulate]
until = 5
`;

/** Opens the app on a study, or on its opening example, once its first figure is drawn. */
export async function app(t, study, options) {
  const page = await open(t, options);
  if (study) {
    const link = await page.evaluate((text) => isocline.link(text), study);
    await page.goto("about:blank");
    await page.goto(link);
  }
  await page.waitForSelector(".explore canvas[width]");
  return page;
}

export const value = (page, selector = EDITOR) => page.$eval(selector, (control) => control.value);
export const text = (page, selector) => page.$eval(selector, (element) => element.textContent);

/** Opens a tab of the outputs, such as "explore" or "parameters". */
export async function view(page, name) {
  await (await page.waitForSelector(`[data-view=${name}]`)).evaluate((tab) => tab.click());
  await page.waitForSelector(`[data-view=${name}][aria-selected=true]`);
}

/** Waits for an element, opens the tab and the folds that hide it, and gives it. One in the open tab is preferred. */
export async function reveal(page, selector) {
  await page.waitForSelector(selector);
  const all = await page.$$(selector);
  const tabs = await Promise.all(all.map((it) => it.evaluate((it) => it.closest("[role=tabpanel][hidden]")?.id)));
  const found = all[tabs.findIndex((tab) => !tab)] ?? all[0];
  if (!found) return reveal(page, selector);
  if (tabs.every(Boolean)) await view(page, tabs[0].replace("view-", ""));
  await found.evaluate((it) => {
    const fold = it.parentElement?.closest("details");
    if (fold && !it.closest("summary")) fold.open = true;
  });
  return found;
}

/** A figure's canvas, once it is on show and drawn. */
export async function figure(page, name) {
  const canvas = await reveal(page, `[data-figure=${name}] canvas`);
  await page.waitForFunction((canvas) => canvas.hasAttribute("width"), { polling: 25 }, canvas);
  return canvas;
}

export const picture = async (page, name) => (await figure(page, name)).evaluate((canvas) => canvas.toDataURL());

/** Replaces the first `old` in the editor, as selecting it and pasting would. */
export async function replace(page, old, typed) {
  const select = (editor, old) => {
    const start = editor.value.indexOf(old);
    if (start < 0) throw new Error(`The editor has no "${old}".`);
    editor.focus();
    editor.setSelectionRange(start, start + old.length);
  };
  await page.$eval(EDITOR, select, old);
  await page.keyboard.sendCharacter(typed);
}

export async function studyText(page) {
  await press(page, ".model .segments button:last-child");
  await page.waitForSelector(".model .segments button:last-child[aria-pressed=true]");
  const study = await value(page);
  await press(page, ".model .segments button:first-child");
  await page.waitForSelector(".model .segments button:first-child[aria-pressed=true]");
  return study;
}

export async function drop(page, name, contents) {
  const send = (name, contents) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([contents], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  };
  await page.evaluate(send, name, contents);
}

/** By keyboard, which cannot miss while the page scrolls. */
export async function press(page, selector) {
  await (await reveal(page, selector)).press("Enter");
}

/** Presses a verb, and waits for the run to end. */
export async function verb(page, name) {
  await press(page, `[data-verb=${name}]`);
  await page.waitForSelector(".result :is(.headline, .problem)", { timeout: 120_000 });
}

export async function dialog(page, title) {
  await press(page, `[data-opens="${title}"]`);
  await page.waitForSelector("dialog[open] .stack > :nth-child(2)");
}

export async function until(test) {
  for (let tries = 0; tries < 400; tries++) {
    const found = await test();
    if (found) return found;
    await sleep(25);
  }
  throw new Error(`This never came true: ${test}`);
}

/** Sends downloads to a new folder. Returns a function that clicks a control and gives the file that it saves. */
export async function downloads(page) {
  const folder = mkdtempSync(join(tmpdir(), "isocline-"));
  await page.browserContext().setDownloadBehavior({ policy: "allow", downloadPath: folder });
  return async (selector, name) => {
    await page.locator(selector).click();
    await until(() => readdirSync(folder).includes(name));
    return readFileSync(join(folder, name));
  };
}
