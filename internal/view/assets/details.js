// The panel that describes the selected box.
"use strict";

/**
 * What the panels need to describe a graph.
 * @typedef {object} Subject
 * @property {Page} page
 * @property {Signature} signature
 * @property {Tree} tree
 * @property {(box: Box) => void} reveal
 */

/**
 * @param {Subject} subject
 * @param {Box} box
 * @param {Content} [figure] It stands at the right.
 */
function linkTo({ tree, reveal }, box, figure) {
  const name = box.node.op && box.node.name?.split(";")[0].split("/").slice(-2).join("/");
  const link = button(".link", () => reveal(box), swatch(tree.hueOf(box.node)), el("span.title", box.title), el("span.caption", name));
  link.title = box.node.name || box.title;
  if (figure) link.append(el("span.figure", figure));
  return link;
}

/**
 * @param {Subject} subject
 * @param {Box?} box
 * @returns {Content[]}
 */
function detailsOf(subject, box) {
  if (!box) return [el("p.hint", "Click a node for its types, weights and quantization. Double-click a stacked one to open it."), ...heaviest(subject)];
  const { node } = box;
  const args = subject.tree.valuesOf(node.args);
  const results = subject.tree.valuesOf(node.results);
  return [
    el("div.trail", ...box.ancestors().map((outer) => button("", () => subject.reveal(outer), outer.title))),
    el("h2.name", box.title),
    el("p.source", node.name),
    node.unsupported && el("p.problem", `Unsupported: ${node.unsupported}.`),
    node.hostReason && el("p.reason", `Runs on the host, since ${node.hostReason}.`),
    node.dynamic && el("p.hint", "Its shapes depend on data, so it is planned for each set of shapes that reaches it."),
    summaryOf(subject, box),
    section("Kernels", ...firstOf(stepsOf(subject, box), describeStep)),
    section("Attributes", facts((node.attrs ?? []).map(({ name, value }) => [name, el("code", value)]))),
    section("Inputs", ...firstOf(args, (value) => describeValue(subject, value, true))),
    section("Results", ...firstOf(results, (value) => describeValue(subject, value, false))),
    section("Used by", ...firstOf([...box.users], (user) => linkTo(subject, user))),
    ...(box.children.length > 0 ? [section("Ops", opCounts(box)), ...heaviest(subject, box)] : []),
  ];
}

/**
 * @param {Subject} subject
 * @param {Box} box
 */
function summaryOf({ page, tree }, box) {
  const { node } = box;
  const device = page.devices?.[node.device ?? 0] ?? page.device;
  return facts([
    ["Runs in", Boolean(node.island) && el("span", swatch(tree.hueOf(node)), `island ${node.island}, on ${device}`)],
    ["Result", !node.results && !node.args && box.result && el("code", box.result.type)],
    ["Weights", box.weightBytes > 0 && spellBytes(box.weightBytes)],
    ["Time", box.ms > 0 && `${spellTime(box.ms)}, ${spellShare(box.ms / tree.root.ms)} of a run`],
  ]);
}

/** @param {Box} box */
function opCounts(box) {
  /** @type {Map<string, Box[]>} */
  const byOp = new Map();
  for (const inner of box.all()) if (inner.node.op && inner !== box) addTo(byOp, inner.node.op, inner);
  const sorted = [...byOp].sort((a, b) => b[1].length - a[1].length);
  return sorted.length > 0 && el("div.chips", ...firstOf(sorted, ([op, boxes]) => el("span.chip", el("b", plain(boxes.length)), op), 24));
}

/**
 * Lists the ops that cost the most.
 * @param {Subject} subject
 */
function heaviest(subject, within = subject.tree.root) {
  const ops = within.all().filter((box) => box.node.op && box.children.length === 0);
  /** @type {(cost: (box: Box) => number, spell: (cost: number) => string) => Content[]} */
  const ranked = (cost, spell) => {
    const sorted = ops.filter((box) => cost(box) > 0).sort((a, b) => cost(b) - cost(a));
    return firstOf(sorted, (box) => linkTo(subject, box, spell(cost(box))), 8);
  };
  return [section("Slowest ops", ...ranked((box) => box.ms, spellTime)), section("Largest weights", ...ranked((box) => box.weightBytes, spellBytes))];
}

/**
 * @param {Subject} subject
 * @param {Box} box
 */
function stepsOf({ signature, tree }, box) {
  const steps = tree.root.ms > 0 ? (signature.profile?.steps ?? []) : [];
  return steps.filter((step) => step.nodes?.some((index) => tree.boxes[index] === box));
}

/** @param {Step} step */
function describeStep({ kernel, ms, calls, flops, nodes }) {
  const pairs = facts([
    ["Time", `${spellTime(ms)} in ${counted(Math.round(calls), "call")}`],
    ["Speed", flops > 0 && ms > 0 && `${rounded(flops / ms / 1e6, 3)} GFLOP/s`],
    ["Covers", nodes && nodes.length > 1 && counted(nodes.length, "op")],
  ]);
  return el("div.value", el("code", kernel), pairs);
}

/**
 * @param {Subject} subject
 * @param {Value} value
 * @param {boolean} withMaker
 */
function describeValue(subject, { node, type, bytes, quant, stored }, withMaker) {
  const whole = stored?.first && stored.count <= 4 && stored.first.join(", ");
  return el(
    "div.value",
    el("div.line", el("code", whole ? `${type} = ${whole}` : type), !whole && Boolean(bytes) && el("span.figure", spellBytes(bytes ?? 0))),
    withMaker && node !== undefined && linkTo(subject, subject.tree.boxes[node]),
    ...(stored && !whole ? describeStored(stored) : []),
    quant && describeQuant(quant),
  );
}

/** @param {Stored} stored */
function describeStored({ name, count, first, spread }) {
  const finite = spread?.histogram && spread;
  return [
    el("span.caption", name),
    finite && finite.min < finite.max && histogramOf(finite),
    facts([
      ["Elements", plain(count)],
      ["Range", finite && `${rounded(finite.min)} to ${rounded(finite.max)}`],
      ["Mean", finite && rounded(finite.mean)],
      ["Zeros", finite && finite.zeros > 0 && spellShare(finite.zeros / count)],
      ["Not finite", spread && spread.notFinite > 0 && plain(spread.notFinite)],
      ["First", first && listed(first, count)],
    ]),
  ];
}

/**
 * @param {(string | number)[]} first
 * @param {number} count
 */
function listed(first, count) {
  return el("code", first.join(", ") + (count > first.length ? ", …" : ""));
}

/** @param {Spread} spread */
function histogramOf({ histogram }) {
  const counts = histogram ?? [];
  const columns = counts.map((count) => {
    const column = el("span");
    column.style.height = count > 0 ? `max(1px, ${(100 * count) / Math.max(...counts)}%)` : "0";
    column.title = plain(count);
    return column;
  });
  return el("div.histogram", ...columns);
}

/** @param {Quant} quant */
function describeQuant({ channels, axis, scales, zeroPoints, least, greatest }) {
  const many = channels > 1;
  return facts([
    ["Quantized", many ? `${plain(channels)} channels along axis ${axis}` : "as a whole"],
    ["Scale range", many && `${rounded(Number(least))} to ${rounded(Number(greatest))}`],
    [many ? "Scales" : "Scale", listed(scales.slice(0, 4), channels)],
    [many ? "Zero points" : "Zero point", listed(zeroPoints, channels)],
  ]);
}
