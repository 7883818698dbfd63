// What the page of `skerry inspect --html` shows and does. The expected figures stand in the models.
"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const { saved, scratch, skerry, view } = require("./viewer.js");

const DIGITS = "internal/demo/model";

const LOOP = `skerry.ir 1
func @main(%x "x": float32[4], %trips "trips": int32[]) {
  %zero = const int32[](0)
  %one = const int32[](1)
  %unused = neg %x from "unused"
  %gain = exp %x from "gain"
  %count, %y = while %zero, %x from "repeat" do (%i: int32[], %s: float32[4]) {
    %more = less %i, %trips from "repeat/more"
    yield %more
  } do (%j: int32[], %t: float32[4]) {
    %next = add %j, %one from "repeat/count"
    %squashed = tanh %t from "repeat/squash"
    %product = mul %squashed, %gain from "repeat/amplify"
    yield %next, %product
  }
  return "y" %y
}`;

test("a layer is folded, and opens and closes", async (t) => {
  const v = await view(t, DIGITS);
  const layers = ["conv2d", "max_pool", "conv2d_1", "max_pool", "reshape", "dense", "dense_1"];
  assert.deepEqual(await v.titles(), ["image", ...layers, "island 1", "probabilities"]);
  await v.box("dense_1").dblclick();
  assert.deepEqual(await v.titles(v.box("dense_1")), ["matmul", "add", "softmax", "dense_1"]);
  await v.isTidy();
  await v.box("dense_1").getByRole("button", { name: "Close" }).click();
  assert.deepEqual(await v.titles(v.box("dense_1")), ["dense_1"]);
  await v.press("Fold");
  assert.deepEqual(await v.titles(), ["image", "island 1", "probabilities"]);
});

test("layers that feed each other stay in their frame", async (t) => {
  const model = `skerry.ir 1
func @main(%x "x": float32[2]) {
  %a = exp %x from "outer/before"
  %b = sin %a from "inner/first"
  %c = cos %b from "inner/second"
  %d = tanh %c from "outer/after"
  return "y" %d
}`;
  const v = await view(t, saved("cycle.ir", model));
  await v.unfoldAll();
  assert.equal(await v.page.locator(".edge.backward").count(), 1);
  await v.isTidy();
});

test("the graph pans and zooms", async (t) => {
  const v = await view(t, DIGITS);
  const [{ mouse, keyboard }, input] = [v.page, v.box("image")];
  const start = await input.boundingBox();
  await mouse.move(start.x + 10, start.y + 20);
  await mouse.down();
  await mouse.move(start.x + 110, start.y + 70, { steps: 4 });
  await mouse.up();
  const dragged = await input.boundingBox();
  assert.deepEqual([Math.round(dragged.x - start.x), Math.round(dragged.y - start.y), await v.selected.count()], [100, 50, 0]);

  await keyboard.down("Control");
  await mouse.wheel(0, -100);
  await keyboard.up("Control");
  await v.page.waitForFunction((width) => document.querySelector(".box.input").getBoundingClientRect().width > 1.2 * width, start.width);
  await v.press("Zoom in");
  assert.equal(await v.isInView(v.box("probabilities")), false);
  await v.press("Fit");
  assert.ok((await v.isInView(input)) && (await v.isInView(v.box("probabilities"))));
});

test("a search finds names, ops, types and weights, and opens what hides them", async (t) => {
  const v = await view(t, DIGITS);
  await v.page.keyboard.press("/");
  await v.page.keyboard.type("MATMUL");
  await v.shows("#matches", "dense/MatMul", "dense_1/MatMul");
  await v.page.keyboard.press("ArrowDown");
  await v.page.keyboard.press("Enter");
  await v.shows("#details", "dense_1/MatMul", "float32[32,10]");
  assert.ok(await v.isInView(v.selected));

  await v.page.fill("#search", "max_pool [1,4,4,16]");
  await v.shows("#matches", "1 node ");
  await v.page.locator("#matches .link").click();
  await v.shows("#details", "max_pooling2d_1/MaxPool2d");
  await v.page.fill("#search", "no such thing");
  assert.equal(await v.text("#matches"), "0 nodes");

  await v.press("As saved");
  await v.find("conv2d_1/kernel");
  await v.shows("#details", "Conv2D", "float32[3,3,16,16]", 'padding "SAME"', "float32[?,8,8,16]");
});

test("a click shows types, weights and quantization", async (t) => {
  const model = `skerry.ir 1
func @main(%x "x": int8[1,3]{0.5:-7}) {
  %w = const {types = [int8[3,2]{axis 1, 0.25:0, 0.125:0}], value = int8[3,2](-9, 0, 0, 0, 3, 12)} from "dense"
  %b = const int32[2](10, 20) from "dense"
  %y = quantized_matmul %x, %w, %b {types = [int8[...]{2:5}]} from "dense"
  return "y" %y
}`;
  const v = await view(t, saved("quantized.ir", model));
  await v.box("quantized_matmul").click();
  await v.shows(
    "#details",
    "int8[1,3] 3 B x Quantized as a whole Scale 0.5 Zero point -7",
    "int8[3,2] 6 B dense Elements 6 Range -9 to 12 Mean 1 Zeros 50.0% First -9, 0, 0, 0, 3, 12",
    "2 channels along axis 1 Scale range 0.125 to 0.25 Scales 0.25, 0.125 Zero points 0, 0",
    "int32[2] = 10, 20",
    "int8[1,2] 2 B Quantized as a whole Scale 2 Zero point 5",
  );
  assert.equal(await v.page.locator(".edge.selected .arrow").count(), 2);
  await v.page.locator("#details .link", { hasText: /^x$/ }).click();
  assert.deepEqual(await v.titles(v.selected), ["x"]);
});

test("a loop opens to its condition and its body", async (t) => {
  const v = await view(t, saved("loop.ir", LOOP));
  await v.find("repeat");
  if ((await v.box("body").count()) > 0) await v.page.keyboard.press("Enter"); // A small one starts open.
  assert.deepEqual(await v.titles(v.selected), ["while"]);
  await v.box("while").dblclick();
  assert.deepEqual(await v.titles(v.box("condition")), ["value 0", "less", "yield", "condition"]);
  assert.deepEqual(await v.titles(v.box("body")), ["value 0", "value 1", "add", "tanh", "mul", "yield", "body"]);
  await v.isTidy();
  await v.box("mul").click();
  await v.shows("#details", "while", "body", "repeat/amplify", "tanh repeat/squash", "exp gain");
});

test("a model that cannot run is drawn, with the reasons", async (t) => {
  const v = await view(t, "internal/format/open/testdata/refused");
  assert.equal(await v.text("#tabs"), "As saved");
  await v.page.locator("#overview .link", { hasText: "EagerPyFunc" }).click();
  await v.shows("#details", "While", "body", "it calls Python code");
  assert.notEqual(await v.colourOf(v.selected), await v.colourOf(v.box("Greater")));
  await v.page.selectOption("#signature", "harmless");
  await v.shows("#tabs", "As it runs");
});

test("islands and the host have their colours and reasons", async (t) => {
  const v = await view(t, "testdata/ranker", "--signature", "examples");
  await v.shows("#overview", "it works on strings", "island 1");
  await v.box("parse_example").click();
  await v.shows("#details", "Runs on the host, since it works on strings.");
  await v.find("gather");
  await v.shows("#details", "island 1, on cpu");
  assert.notEqual(await v.colourOf(v.selected), await v.colourOf(v.box("parse_example")));
});

test("each device has the colour of its legend, and they stand in order", async (t) => {
  const v = await view(t, DIGITS, "--replicas", "2");
  const lefts = [];
  for (const i of [0, 1]) {
    const [legend, layer] = [v.page.locator(".legend").nth(i), v.box(`island ${i + 1}`).locator(".card").first()];
    assert.equal(await legend.innerText(), `CPU:${i}, core 0 of replica ${i}`);
    assert.equal(await v.colourOf(layer), await legend.locator(".swatch").evaluate((swatch) => getComputedStyle(swatch).backgroundColor));
    lefts.push((await layer.boundingBox()).x);
  }
  assert.notEqual(await v.colourOf(v.box("dense").first()), await v.colourOf(v.box("dense").last()));
  assert.ok(lefts[0] < lefts[1]);
});

test("a pass shows the IR before it, after it, and what changed", async (t) => {
  const model = saved("loop.ir", LOOP);
  const v = await view(t, model);
  const lines = async (kind) => (await v.page.locator(`#rows .row${kind}`).allTextContents()).map((line) => line.trim());
  await v.press("Passes");
  await v.page.locator("#pass-list .link", { hasText: "import" }).click();
  await v.press("After");
  const printed = skerry("opt", model, "--passes", "infer").split("\n");
  assert.deepEqual(await lines(""), printed.map((line) => line.trim()).filter(Boolean));

  await v.page.locator("#pass-list .link:not(.idle)", { hasText: "dead-code" }).first().click();
  assert.ok(!(await lines("")).join().includes("unused"));
  await v.press("Before");
  assert.ok((await lines("")).join().includes("unused"));
  await v.press("Changes");
  assert.deepEqual([await lines(".dropped"), await lines(".added")], [['%4 = neg %0 : float32[4] from "unused"'], []]);
  await v.page.fill("#search", "SQUASH");
  assert.match((await lines("")).join("\n"), /^%\d+ = tanh .*"repeat\/squash"$/);
});

test("a profile has times in the graph and in a table", async (t) => {
  const v = await view(t, DIGITS, "--profile", "--seconds", "0.05");
  assert.match(await v.box("conv2d").innerText(), /\d [µm]?s/);
  await v.press("Profile");
  const shares = await v.page.locator(".step:not(.heads) > :nth-child(2)").allTextContents();
  assert.ok(Math.abs(shares.reduce((sum, share) => sum + parseFloat(share), 0) - 100) <= 0.05 * shares.length, shares.join());
  await v.page.locator(".step .link", { hasText: "dense/MatMul" }).first().click();
  assert.deepEqual(await v.titles(v.selected), ["matmul"]);
  await v.shows("#details", "of a run", "in 1 call");
});

test("names that look like markup stay text", async (t) => {
  const [script, image, comment] = ["</script><script>alert(1)</script>", "<img src=x onerror=alert(2)>", "<!--<script>{{data}}&amp;"];
  const text = `skerry.ir 1
func @main(%x "${image}": float32[2]) {
  %a = exp %x from "${script}"
  %b = tanh %a from "__proto__/${comment}"
  %c = sin %b from "__proto__/constructor"
  return "${comment}" %c
}`;
  const lite = path.join(scratch, `${image}.tflite`);
  skerry("convert", saved(`${image}.ir`, text), "-o", lite);
  for (const [model, tab] of [[saved(`${image}.ir`, text), "As it runs"], [lite, "As saved"]]) {
    await t.test(tab, async (t) => {
      const v = await view(t, model, "--profile", "--seconds", "0");
      const scripts = await v.page.locator("script").count();
      const isUnharmed = async () => assert.deepEqual([await v.page.locator("script").count(), await v.page.locator("img").count()], [scripts, 0]);
      assert.ok((await v.page.title()).includes(image));
      await v.press(tab);
      await v.unfoldAll();
      await v.shows("h1", image);
      await v.shows("#overview", image, comment);
      await v.page.fill("#search", script);
      await v.shows("#matches", script);
      await v.page.keyboard.press("Enter");
      await v.shows("#details", script);
      await isUnharmed();
      await v.press("Passes");
      await v.shows("#pass", `from "${script}"`, `“${script}”`);
      await isUnharmed();
      await v.press("Profile");
      await isUnharmed();
    });
  }
});

test("the page carries the layout library's licence", async (t) => {
  const v = await view(t, DIGITS);
  await v.press("Keys and licences");
  assert.equal((await v.page.locator("#licence").innerText()).trim(), fs.readFileSync("internal/view/dagre/LICENSE", "utf8").trim());
});
