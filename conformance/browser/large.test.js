// Graphs of 10,000 nodes. What keeps them usable is that few boxes are drawn, so that is what is tested. The times are only printed.
"use strict";

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { saved, view } = require("./viewer.js");

const COUNT = 10_000;

/** Each gives a node's name, and the earlier nodes that it adds. */
const GRAPHS = {
  "residual blocks in scopes": (i) => [`stage${Math.floor(i / 500)}/block${Math.floor(i / 10) % 50}/add${i % 10}`, i - 1, i % 10 === 9 ? i - 10 : i - 1],
  "a tangle without scopes": (i) => [`n${i}`, i - 1, i - 1 - (((i * 2654435761) % 9973) % (i + 1))],
  "5,000 branches of one input": (i) => (i < COUNT / 2 ? [`branch${i}`, -1, -1] : [`sum${i}`, 2 * i - COUNT - 1, 2 * i - COUNT]),
};

function graphOf(describe) {
  const nameOf = (i) => (i < 0 ? "x" : describe(i)[0]);
  const float = "value { type: DT_FLOAT }";
  const nodes = Array.from({ length: COUNT }, (_, i) => {
    const [name, left, right] = describe(i);
    return `node { name: "${name}" op: "AddV2" input: "${nameOf(left)}" input: "${nameOf(Math.min(right, i - 1))}" attr { key: "T" ${float} } }`;
  });
  const input = `node { name: "x" op: "Placeholder" attr { key: "dtype" ${float} } attr { key: "shape" value { shape { dim { size: 4 } } } } }`;
  return [input, ...nodes].join("\n");
}

for (const [name, describe] of Object.entries(GRAPHS)) {
  test(name, async (t) => {
    const v = await view(t, saved("large.pbtxt", graphOf(describe)), "--disable-passes", "cse"); // It would merge the branches.
    const [tools, times] = [await v.page.context().newCDPSession(v.page), []];
    await tools.send("Performance.enable", { timeDomain: "threadTicks" }); // Processor time, which other programs do not add to.
    const spent = async () => (await tools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
    const timed = async (what, act, from = spent()) => {
      const [start, result] = [await from, await act()];
      times.push(`${what} ${Math.round(1000 * ((await spent()) - start))} ms`);
      return result;
    };
    const boxes = v.page.locator("#canvas .box");
    await timed("open", () => v.page.reload().then(() => boxes.first().waitFor()), 0); // A new document's clock starts again.
    for (const tab of ["As it runs", "As saved"]) {
      await v.press(tab);
      await v.shows("#overview", "Ops 10,000");
      assert.ok((await boxes.count()) <= 50);
      const [wanted] = describe(7777);
      await timed("search", () => v.find(wanted));
      await v.shows("#details", wanted);
      assert.ok((await v.isInView(v.selected)) && (await boxes.count()) <= 150);
      await v.isTidy();
    }
    assert.ok((await timed("unfold all", () => v.unfoldAll())) <= 1300);
    await v.isTidy();

    await v.page.fill("#search", "");
    await timed("passes", () => v.press("Passes"));
    await v.press("After");
    await v.page.locator("#listing").evaluate((listing) => listing.scrollTo(0, listing.scrollHeight));
    await v.page.locator("#rows .row", { hasText: "return" }).waitFor();
    assert.ok((await v.page.locator("#rows .row").count()) <= 100);
    t.diagnostic(`${Math.round(v.bytes / 1024)} KiB; ${times.join(", ")}`);
  });
}
