// The page of each published model opens, and both of its graphs unfold tidily.
"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const { view } = require("./viewer.js");

const corpus = process.env.SKERRY_CORPUS;
const names = corpus ? fs.readdirSync(corpus).filter((name) => fs.existsSync(path.join(corpus, name, "case.json"))) : [];

test("the corpus is there", { skip: !corpus && "SKERRY_CORPUS is not set" }, () => assert.ok(names.length > 0));

for (const name of names) {
  test(name, async (t) => {
    const { model, args = [] } = JSON.parse(fs.readFileSync(path.join(corpus, name, "case.json")));
    const inputs = ["--inputs", path.join(corpus, name, "inputs.npz")];
    const v = await view(t, path.join(corpus, name, model), ...args, "--profile", "--seconds", "0", ...inputs);
    assert.deepEqual(await v.page.locator(".problem").allTextContents(), []);
    const show = (tab) => v.page.locator("#tabs button", { hasText: tab }).dispatchEvent("click"); // It waits for no painting.
    for (const tab of ["As it runs", "As saved"]) {
      await show(tab);
      assert.ok((await v.unfoldAll()) > 0);
      await v.isTidy();
    }
    for (const tab of ["Passes", "Profile"]) await show(tab);
  });
}
