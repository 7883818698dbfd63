// Writes a model's page with the command, and uses it in Chromium as a person would. .ci/browser sets the variables.
"use strict";

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { after, before } = require("node:test");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "skerry-browser-"));
/** What the page has asked for or logged, and the dialogs that it has opened. There should be none. */
const faults = [];
let browser, page, url; // One tab serves every test, since a new one takes longer than most of them.
let written = 0;

before(async () => {
  browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    chromiumSandbox: process.getuid?.() !== 0, // It does not start as root with one.
    args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
  page = await browser.newPage({ offline: true, viewport: { width: 1440, height: 900 } });
  page.setDefaultTimeout(120_000);
  page.on("request", (request) => request.url() === url || faults.push(`a request for ${request.url()}`));
  page.on("console", (message) => faults.push(message.text())); // What the policy refuses is logged.
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
});

after(async () => {
  await browser?.close();
  fs.rmSync(scratch, { recursive: true });
});

function skerry(...args) {
  return execFileSync(process.env.SKERRY, args, { encoding: "utf8", stdio: "pipe", maxBuffer: Infinity });
}

/** Saves a model's text, and returns its path. */
function saved(name, text) {
  fs.writeFileSync(path.join(scratch, name), text);
  return path.join(scratch, name);
}

/** Opens a model's page, offline. The test fails if it ends with any faults. */
async function view(test, model, ...flags) {
  const file = path.join(scratch, `page${written++}.html`);
  skerry("inspect", model, "--html", file, ...flags);
  test.after(() => assert.deepEqual(faults.splice(0), []));
  await page.goto((url = pathToFileURL(file).href));
  await page.locator("#overview section, main > .problem").first().waitFor();
  assert.deepEqual(faults, []);
  return new Viewer(page, fs.statSync(file).size);
}

class Viewer {
  constructor(page, bytes) {
    this.page = page;
    this.bytes = bytes;
    this.selected = page.locator("#canvas .box.selected");
  }

  /** Returns the text that can be seen in an element, on one line. */
  async text(selector) {
    return (await this.page.locator(selector).innerText()).replace(/\s+/g, " ").trim();
  }

  async shows(selector, ...phrases) {
    const text = await this.text(selector);
    for (const phrase of phrases) assert.ok(text.includes(phrase), `${selector} does not say "${phrase}": ${text}`);
  }

  titles(within = this.page.locator("#canvas")) {
    return within.locator(".title").allTextContents();
  }

  /** Returns the drawn boxes that have a title. */
  box(title) {
    return this.page.locator(`#canvas .box:has(> :is(.line, .header) > .title:text-is(${JSON.stringify(title)}))`);
  }

  colourOf(box) {
    return box.evaluate((element) => getComputedStyle(element.querySelector(".stripe")).backgroundImage.match(/rgb\(.*?\)/)[0]);
  }

  press(name) {
    return this.page.getByRole("button", { name, exact: true }).click();
  }

  /** Searches, and takes the first match. */
  async find(query) {
    await this.page.fill("#search", query);
    await this.page.keyboard.press("Enter");
  }

  async isInView(box) {
    const [inner, outer] = [await box.boundingBox(), await this.page.locator("#viewport").boundingBox()];
    const within = (start, size) => inner[start] >= outer[start] && inner[start] + inner[size] <= outer[start] + outer[size];
    return within("x", "width") && within("y", "height");
  }

  /** Opens every level, as far as the page goes, and returns how many boxes it then has. */
  unfoldAll() {
    return this.page.evaluate(() => { // In one task, so that only the last level is painted.
      for (let before = -1; ; ) {
        const count = document.querySelectorAll("#canvas .box").length;
        if (count === before) return count;
        before = count;
        document.getElementById("unfold").click();
      }
    });
  }

  /** Fails if boxes overlap, or if a box or an edge sticks out of its frame. */
  async isTidy() {
    const faults = await this.page.evaluate(() =>
      [...document.querySelectorAll("#canvas .root, #canvas .frame")].flatMap((frame) => {
        const edges = frame.querySelector("svg");
        const rectangleOf = (box) => ({ x: box.offsetLeft, y: box.offsetTop, width: box.offsetWidth, height: box.offsetHeight });
        const boxes = [...frame.querySelectorAll(":scope > .box")].map(rectangleOf);
        const outside = ({ x, y, width, height }) =>
          !(x >= -1 && y >= -1 && x + width <= edges.width.baseVal.value + 1 && y + height <= edges.height.baseVal.value + 1);
        const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
        return [
          boxes.some(outside) && "a box sticks out",
          outside(edges.getBBox()) && "an edge sticks out",
          boxes.some((a, i) => boxes.slice(0, i).some((b) => overlap(a, b))) && "boxes overlap",
        ].flatMap((fault) => (fault ? `${fault} in ${frame.querySelector(":scope > .header")?.textContent ?? "the root"}` : []));
      }),
    );
    assert.deepEqual(faults, []);
  }
}

module.exports = { saved, scratch, skerry, view };
