// Looking at saved work, and giving the page files and text as the system does.

import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Each study under My studies, with its files' texts, read straight from storage. A lost file is null. */
export const savedStudies = (page) =>
  page.evaluate(async () => {
    const settled = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
    const entries = Object.entries(localStorage).filter(([key]) => key.startsWith("isocline.study."));
    const opening = indexedDB.open("isocline");
    opening.onupgradeneeded = () => opening.result.createObjectStore("files");
    const database = await settled(opening);
    const studies = [];
    for (const [key, json] of entries) {
      const entry = JSON.parse(json);
      const files = {};
      for (const [name, hash] of entry.files) {
        const bytes = await settled(database.transaction("files").objectStore("files").get(hash));
        files[name] = bytes ? new TextDecoder().decode(bytes) : null;
      }
      studies.push({ id: key.split(".").at(-1), text: entry.text, files, time: entry.time });
    }
    database.close();
    return studies.sort((a, b) => b.time - a.time).map(({ time, ...study }) => study);
  });

/** Drags files from the disk onto the page, through Chromium's own input. `files` maps names to contents. */
export async function drag(page, files) {
  const folder = mkdtempSync(join(tmpdir(), "isocline-"));
  for (const [name, contents] of Object.entries(files)) writeFileSync(join(folder, name), contents);
  const data = { items: [], files: Object.keys(files).map((name) => join(folder, name)), dragOperationsMask: 1 };
  const session = await page.createCDPSession();
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    await session.send("Input.dispatchDragEvent", { type, x: 300, y: 20, data });
  }
  await session.detach();
}

/** Presses a letter with Control, or with Command on a Mac, where the browser must also be told what that means. */
export async function shortcut(page, letter) {
  const modifier = process.platform === "darwin" ? "Meta" : "Control";
  const command = { a: "SelectAll", x: "Cut", v: "Paste" }[letter];
  await page.keyboard.down(modifier);
  await page.keyboard.press(letter, modifier === "Meta" ? { commands: [command] } : {});
  await page.keyboard.up(modifier);
}

/** Puts text on the real clipboard, and pastes it outside any field. */
export async function paste(page, text) {
  await page.bringToFront();
  await page.browserContext().overridePermissions(new URL(page.url()).origin, ["clipboard-sanitized-write"]);
  await page.evaluate((text) => {
    document.activeElement.blur();
    return navigator.clipboard.writeText(text);
  }, text);
  await shortcut(page, "v");
}
