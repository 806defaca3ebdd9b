// What all browser tests share: the program, a folder to run it in, and watched pages.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { after } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const root = fileURLToPath(new URL("../..", import.meta.url));
/** The program under test. */
export const program = process.env.POOLSIM ?? resolve(root, process.env.CARGO_TARGET_DIR ?? "target", "debug/poolsim");
/** Removed after the file's tests. */
export const folder = mkdtempSync(join(tmpdir(), "poolsim-web-"));

const name = process.env.CHROMIUM ?? "chromium";
const executablePath = (process.env.PATH ?? "").split(delimiter).map((path) => resolve(path, name)).find(existsSync);
assert(executablePath, `${name} is not on the PATH: install Chromium, or name it in CHROMIUM`);
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** Runs the program in the folder, and returns what it prints. @param {string[]} words */
export function poolsim(...words) {
  return execFileSync(program, words, { cwd: folder, encoding: "utf8", stdio: "pipe" });
}

/**
 * Opens `url`. The test fails if the page logs an error or a warning, throws, opens a dialog, or
 * asks for anything whose address does not start with `url`. With SCREENSHOTS set to a folder, the
 * page as the test leaves it is saved there.
 * @param {import("node:test").TestContext} test
 * @param {string} url
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function open(test, url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, ...options });
  /** @type {string[]} */
  const faults = [];
  page.on("console", (line) => ["error", "warning"].includes(line.type()) && faults.push(line.text()));
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
  await page.route((address) => !address.href.startsWith(url), (route) => {
    faults.push(`a request for ${route.request().url()}`);
    return route.abort();
  });
  test.after(async () => {
    const { SCREENSHOTS } = process.env;
    if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, `${test.name.replace(/\W+/g, "-")}.png`), fullPage: true });
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}
