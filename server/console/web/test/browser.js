import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, before } from "node:test";
import { chromium } from "playwright-core";
import { eventually } from "./brock.js";

export function findBrowser(variable, names) {
  const dirs = process.env.PATH.split(delimiter);
  const found = process.env[variable] ?? names.flatMap((name) => dirs.map((dir) => join(dir, name))).find(existsSync);
  assert.ok(found, `Install ${names[0]}, or set ${variable} to its path.`);
  return found;
}

/** A name for loopback that the browser does not trust, as it does not trust a server elsewhere over plain HTTP. */
export const insecureHost = "brock.test";

const disabledFeatures = [
  // Each window would load two pages for its address bar, which costs more than the console does.
  "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup",
  // This list replaces Playwright's own, so it repeats what keeps the browser predictable and off the network.
  "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,PaintHolding",
  "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,SkipListAccountsWithoutGaiaCookies",
  "AimEnabled,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch",
];

export const launch = () =>
  chromium.launch({
    executablePath: findBrowser("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]),
    chromiumSandbox: process.getuid?.() !== 0,
    // Playwright turns this cache off, and users have it on.
    ignoreDefaultArgs: ["--disable-back-forward-cache"],
    args: [
      `--host-resolver-rules=MAP ${insecureHost} 127.0.0.1`,
      `--disable-features=${disabledFeatures.join()}`,
      "--no-proxy-server",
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

export const stat = (page, label) => page.locator(`.stats dt:text-is("${label}") + dd`);
export const values = (page) => page.locator(".record td:last-child");

export async function signIn(page, token) {
  await field(page, "Token").fill(token);
  await page.keyboard.press("Enter");
}

/** Waits until the elements' texts are these, give or take the whitespace around them. */
export const showsTexts = (locator, expected) =>
  eventually(async () => {
    const texts = await locator.allTextContents();
    assert.deepEqual(
      texts.map((text) => text.trim()),
      expected.map(String),
    );
  });
