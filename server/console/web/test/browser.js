import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, before } from "node:test";
import { chromium } from "playwright-core";
import { eventually } from "./brock.js";

function findChromium() {
  const dirs = process.env.PATH.split(delimiter);
  const candidates = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    dirs.map((dir) => join(dir, name)),
  );
  const found = process.env.CHROMIUM ?? candidates.find(existsSync);
  assert.ok(found, "Install Chromium, or set CHROMIUM to its path.");
  return found;
}

export const launch = () =>
  chromium.launch({
    executablePath: findChromium(),
    chromiumSandbox: process.getuid?.() !== 0,
    args: [
      "--disable-background-networking",
      "--disable-quic",
      "--no-first-run",
      "--disable-component-update",
      "--disable-sync",
    ],
  });

/**
 * Shares one browser among a file's tests, and returns a function that opens a page in it. A test fails if
 * its page throws, breaks the content security policy, opens a dialog or asks another origin for anything.
 */
export function useBrowser() {
  let browser;
  before(async () => {
    browser = await launch();
  });
  after(() => browser.close());

  return async (t, brock, path, options) => {
    const context = await browser.newContext(options);
    context.setDefaultTimeout(60_000);
    const page = await context.newPage();
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
    page.on(
      "request",
      (request) => request.url().startsWith(`${brock.url}/`) || faults.push(`request: ${request.url()}`),
    );
    page.on(
      "console",
      (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
    );
    t.after(async () => {
      await context.close();
      assert.deepEqual(faults, []);
    });
    await page.goto(brock.url + path);
    return page;
  };
}

export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const link = (page, name) => page.getByRole("link", { name, exact: true });
export const field = (page, label) => page.getByLabel(label, { exact: true });
export const card = (page, name) => page.getByRole("region", { name, exact: true });
export const sees = (page, text) => page.getByText(text).first().waitFor();

/** Waits until the elements' texts are these, give or take the whitespace around them. */
export const showsTexts = (locator, expected) =>
  eventually(async () => {
    const texts = await locator.allTextContents();
    assert.deepEqual(
      texts.map((text) => text.trim()),
      expected.map(String),
    );
  });
