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
  const name = box.node.op && box.node.name !== box.title && box.node.name?.split(";")[0].split("/").slice(-2).join("/");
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
  const hints = ["Click a node for its types and weights.", "Double-click one with a + to open it."];
  if (!box) return [...hints.map((hint) => el("p.hint", hint)), ...heaviest(subject)];
  const { node } = box;
  const args = subject.tree.valuesOf(node.args);
  const results = subject.tree.valuesOf(node.results);
  return [
    el("div.trail", ...box.ancestors().map((outer) => button("", () => subject.reveal(outer), outer.title))),
    el("h2.name", box.title),
    node.name !== box.title && el("div.source", ...(node.name ?? "").split(";").map((name) => el("p", name))),
    node.unsupported && el("p.problem", `Unsupported: ${node.unsupported}.`),
    node.hostReason && el("p.reason", `Runs on the host, since ${node.hostReason}.`),
    node.gathers && el("p.reason", "It has no rule for how its operand is split, so the parts are first gathered on one device."),
    node.dynamic && el("p.hint", "Its shapes depend on data, so it is planned for each set of shapes that reaches it."),
    summaryOf(subject, box),
    section("Kernels", ...firstOf(stepsOf(subject.tree, box), describeStep)),
    section("Attributes", facts((node.attrs ?? []).map(({ name, value }) => [name, el("code", value)]))),
    section("Inputs", ...firstOf(args, (value, i) => describeValue(value, args.length > 1 && `${i}`, makerOf(subject, value)))),
    section("Results", ...firstOf(results, (value, i) => describeValue(value, results.length > 1 && `${i}`))),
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
    ["Time", box.ms > 0 && `${spellTime(box.ms)}, ${spellShare(box.ms / tree.ms)} of a run`],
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
  const weights = ranked((box) => (box.weightBytes >= MIN_WEIGHT_BYTES ? box.weightBytes : 0), spellBytes);
  return [section("Slowest ops", ...ranked((box) => box.ms, spellTime)), section("Largest weights", ...weights)];
}

/**
 * @param {Tree} tree
 * @param {Box} box
 */
function stepsOf(tree, box) {
  return tree.steps.filter((step) => step.nodes?.some((index) => tree.boxes[index] === box));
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
 * Returns a link to the box that computes a value, unless it is stored.
 * @param {Subject} subject
 * @param {Value} value
 */
function makerOf(subject, value) {
  if (!value.node) return null;
  const maker = subject.tree.boxes[value.node];
  const results = subject.tree.valuesOf(maker.node.results);
  return linkTo(subject, maker, results.length > 1 && `result ${results.indexOf(value)}`);
}

/**
 * @param {Value} value
 * @param {Content} position Its place among several.
 * @param {Content} [maker]
 */
function describeValue({ type, bytes, quant, stored }, position, maker) {
  const whole = stored && spellWhole(stored);
  const size = !whole && bytes ? el("span.figure", spellBytes(bytes)) : null;
  return el(
    "div.value",
    el("div.line", position && el("span.position", position), el("code", whole ? `${type} = ${whole}` : type), size),
    maker,
    ...(stored && !whole ? describeStored(stored) : []),
    quant && describeQuant(quant),
  );
}

/**
 * Spells the elements of a constant, if they are few or all alike.
 * @param {Stored} stored
 */
function spellWhole({ count, first, spread }) {
  if (!first) return "";
  if (count <= 4) return first.join(", ");
  return spread?.notFinite === 0 && spread.min === spread.max ? `all ${first[0]}` : "";
}

/** @param {Stored} stored */
function describeStored({ name, count, first, spread }) {
  const finite = spread?.histogram && spread;
  return [
    Object.assign(el("span.caption", name), { title: name }),
    finite && histogramOf(finite),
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
  return el("code", first.join(", ") + (count > first.length ? ",\u00a0…" : ""));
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
    [many ? "Scales" : "Scale", listed(many ? scales.map((scale) => rounded(Number(scale))).slice(0, 4) : scales, channels)],
    [many ? "Zero points" : "Zero point", listed(zeroPoints, channels)],
  ]);
}
