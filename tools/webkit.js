// Safari's engine, as WebKitGTK on a virtual display. Puppeteer cannot drive it, so this speaks plain WebDriver.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { locate } from "./browser.js";

/** How WebDriver marks an element in JSON. */
const ELEMENT = "element-6066-11e4-a52e-4f735466cecf";
/** In milliseconds: how long anything is waited for, and how often it is looked for. */
const PATIENCE = 60_000;
const POLLING = 100;

/**
 * What `attempt` gives once that is truthy. Until then its errors are passed over.
 * @template T
 * @param {() => Promise<T>} attempt
 * @param {string} what
 */
async function eventually(attempt, what) {
  let cause;
  for (const end = Date.now() + PATIENCE; Date.now() < end; await sleep(POLLING)) {
    try {
      const found = await attempt();
      if (found) return found;
    } catch (error) {
      // The browser has gone, and no waiting will bring it back.
      if (/invalid session|no such window/.test(String(error))) throw error;
      cause = error;
    }
  }
  throw new Error(`WebKit never had ${what}.`, { cause });
}

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  await once(server.close(), "close");
  return port;
}

/** Starts WebKit with one page, whose methods are named as Puppeteer's are. */
export async function launchWebKit() {
  const port = await freePort();
  const display = ["--auto-servernum", "--server-args=-screen 0 1400x1000x24"];
  // A group of its own, so that the display, the driver and the browser all end together.
  const driver = spawn("xvfb-run", [...display, locate("webkit"), `--port=${port}`], {
    detached: true,
    stdio: "ignore",
    env: { ...process.env, WEBKIT_DISABLE_COMPOSITING_MODE: "1" },
  });
  await once(driver, "spawn");
  const end = () => process.kill(-Number(driver.pid));
  process.once("exit", end);
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));

  /**
   * @param {string} method
   * @param {string} path
   * @param {object} [body]
   * @returns {Promise<any>}
   */
  async function send(method, path, body) {
    const response = await fetch(`http://127.0.0.1:${port}${path}`, { method, body: JSON.stringify(body) });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`WebKit: ${value.error}: ${value.message}`);
    return value;
  }

  await eventually(() => send("GET", "/status"), "a driver");
  // The driver's own choice of browser is MiniBrowser with `--automation`.
  const alwaysMatch = { timeouts: { script: PATIENCE } };
  const { sessionId } = await send("POST", "/session", { capabilities: { alwaysMatch } });
  /** @type {(path: string, body?: object) => Promise<any>} */
  const post = (path, body = {}) => send("POST", `/session/${sessionId}/${path}`, body);
  await post("window/rect", { width: 1360, height: 950 });

  /** @type {(action: Function, ...args: unknown[]) => Promise<any>} */
  const evaluate = (action, ...args) => post("execute/sync", { script: `return (${action})(...arguments)`, args });
  /** @type {(test: Function, ...args: unknown[]) => Promise<any>} */
  const until = (test, ...args) => eventually(() => evaluate(test, ...args), `${test} for ${args}`);
  /** @param {string} selector */
  const waitForSelector = async (selector) =>
    (await until((/** @type {string} */ selector) => document.querySelector(selector), selector))[ELEMENT];

  return {
    evaluate,
    until,
    waitForSelector,
    /** @param {string} url */
    goto: (url) => post("url", { url }),
    reload: () => post("refresh"),
    /** @param {string} selector */
    click: async (selector) => post(`element/${await waitForSelector(selector)}/click`),
    /**
     * Types at the end of a field, or chooses the file at this path in a picker.
     * @param {string} selector
     * @param {string} text
     */
    type: async (selector, text) => post(`element/${await waitForSelector(selector)}/value`, { text }),
    screenshot: async () => Buffer.from(await send("GET", `/session/${sessionId}/screenshot`), "base64"),
    async close() {
      await send("DELETE", `/session/${sessionId}`).finally(end);
      process.off("exit", end);
    },
  };
}
