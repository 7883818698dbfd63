// The panel that sums a signature up, and explains the colours of its graph.
"use strict";

/** @param {Subject} subject */
function overviewOf(subject) {
  const { page, signature, tree } = subject;
  const ofKind = (/** @type {string} */ kind) => tree.boxes.filter((box) => box.node.kind === kind);
  const ports = (/** @type {string} */ kind) => firstOf(ofKind(kind), (box) => portLink(subject, box), 6);
  const islands = ofKind("island").sort((a, b) => (a.node.island ?? 0) - (b.node.island ?? 0));
  const marked = (/** @type {"unsupported" | "gathers"} */ mark) =>
    firstOf(tree.boxes.filter((box) => box.node[mark]), (box) => linkTo(subject, box), 8);
  const planned = tree.graph === signature.running && signature.arenaBytes + signature.weightBytes > 0;
  return [
    ...firstOf([...(signature.problems ?? []), ...(page.problems ?? [])], (problem) => el("p.problem", problem), 2),
    section("Unsupported", ...marked("unsupported")),
    section(
      "Model",
      facts([
        ["Format", page.format],
        ["Device", page.device],
        ["Ops", plain(tree.root.ops)],
        ["Weights", spellBytes(planned ? signature.weightBytes : tree.root.weightBytes)],
        ["Arena", planned && spellBytes(signature.arenaBytes)],
        ["Kernel time", tree.ms > 0 && spellTime(tree.ms)],
      ]),
    ),
    section("Inputs", ...ports("input")),
    section("Outputs", ...ports("output")),
    section("Devices", ...(islands.length > 0 ? (page.devices ?? []) : []).map((name, i) => el("p.legend", swatch(String(i)), name))),
    section("On the host", ...hostReasons(subject)),
    section("Gathers first", ...marked("gathers")),
    section("Islands", ...firstOf(islands, (box) => linkTo(subject, box, (box.node.dynamic ? "dynamic, " : "") + counted(box.ops, "op")), 8)),
    section("State", ...firstOf(signature.state ?? [], (name) => el("p.source", name), 6)),
    section("Metadata", ...firstOf(page.facts ?? [], ({ name, value }) => el("p.source", el("b", name), " ", value), 6)),
  ];
}

/**
 * @param {Subject} subject
 * @param {Box} box
 */
function portLink({ reveal }, box) {
  return button(".link.port", () => reveal(box), el("span.title", box.title), el("code", box.result?.type));
}

/**
 * Lists why ops run on the host, the commonest reason first, each with its ops.
 * @param {Subject} subject
 */
function hostReasons(subject) {
  /** @type {Map<string, Box[]>} */
  const groups = new Map();
  for (const box of subject.tree.boxes) if (box.node.hostReason) addTo(groups, box.node.hostReason, box);
  return firstOf(
    [...groups].sort((a, b) => b[1].length - a[1].length),
    ([reason, boxes]) => {
      const summary = el("summary", swatch(HOST), el("span", reason), el("span.figure", plain(boxes.length)));
      return el("details", summary, ...firstOf(boxes, (box) => linkTo(subject, box)));
    },
  );
}
