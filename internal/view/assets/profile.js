// The pane with a profile's steps.
"use strict";

/**
 * @param {Subject} subject
 * @param {Profile} profile
 * @param {boolean} slowestFirst
 */
function showProfile(subject, profile, slowestFirst = true) {
  const steps = profile.steps ?? [];
  const total = subject.tree.ms;
  const slowest = steps.reduce((most, { ms }) => Math.max(most, ms), 0);
  const rate = (/** @type {number} */ amount, /** @type {number} */ ms) => (amount > 0 && ms > 0 ? (amount / ms / 1e6).toFixed(1) : "");
  const rowOf = (/** @type {Step} */ { kernel, nodes, calls, ms, flops, bytes }) =>
    el(
      "div.step",
      ...[spellTime(ms), spellShare(ms / (total || 1))].map((figure) => el("span.figure", figure)),
      bar(ms / (slowest || 1)),
      ...[rounded(calls), rate(flops, ms), rate(bytes, ms)].map((figure) => el("span.figure", figure)),
      el("code", kernel),
      nodes?.length ? linkTo(subject, subject.tree.boxes[nodes[0]], nodes.length > 1 && `and ${nodes.length - 1} more`) : el("span"),
    );
  const orders = [true, false].map((order) =>
    button(order === slowestFirst ? ".current" : "", () => showProfile(subject, profile, order), order ? "Slowest first" : "In order"),
  );
  const method = `the kernels of a mean run, on ${counted(profile.threads, "thread")} and ${profile.madeUp ? "made-up" : "the given"} inputs`;
  const heads = ["Time", "Share", "", "Calls", "GFLOP/s", "GB/s"].map((name) => el("span.figure", name));
  fill(byId("profile-pane"), [
    el("div.head", el("h2.name", spellTime(total)), el("span.caption", method), el("nav", ...orders)),
    el(
      "div.steps",
      el("div.step.heads", ...heads, el("span", "Kernel"), el("span", "Node")),
      ...firstOf(slowestFirst ? steps.toSorted((a, b) => b.ms - a.ms) : steps, rowOf, 200),
    ),
  ]);
}
