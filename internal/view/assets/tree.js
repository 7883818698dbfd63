// The tree of a graph's nodes, with what each holds, and the edges as each open node sees them.
"use strict";

/**
 * A part of an edge. It joins two children of one box, or one of them and the box's border.
 * @typedef {object} Strand
 * @property {Box?} from Null for the top border.
 * @property {Box?} to Null for the bottom border.
 * @property {Box} maker The node that computes what it carries.
 */

/** The hue of what runs on the host, and of what cannot run. Islands and devices have numbers. */
const HOST = "host";
const UNSUPPORTED = "unsupported";

class Box {
  depth = 0;

  /**
   * @param {GraphNode} node
   * @param {Box?} parent
   */
  constructor(node, parent) {
    this.node = node;
    this.parent = parent;
    if (parent) this.depth = parent.depth + 1;
    /** @type {Box[]} */
    this.children = [];
    /** @type {Strand[]} */
    this.strands = [];
    /** @type {Set<Box>} */
    this.users = new Set();
    this.open = !parent;
    /** @type {Layout?} Kept until something within opens or closes. */
    this.layout = null;

    // Of it and all within it.
    this.ops = 0;
    this.ms = node.ms ?? 0;
    this.weightBytes = 0;
    /** It is part of a profile's step, whose time may be another's. */
    this.profiled = false;
    /** @type {Map<string, number>} How many ops have each hue. */
    this.hues = new Map();
    /** @type {Value | undefined} The last value that leaves it. */
    this.result = undefined;
  }

  get title() {
    return this.node.op || this.node.label;
  }

  /** @returns {Box[]} It and all within it, in order. */
  all(into = /** @type {Box[]} */ ([])) {
    into.push(this);
    for (const child of this.children) child.all(into);
    return into;
  }

  /** @returns {Box[]} What can be seen within it, in order. */
  visible() {
    return this.open ? this.children.flatMap((child) => [child, ...child.visible()]) : [];
  }

  /** @returns {Box[]} The boxes around it, the outermost first, without the root. */
  ancestors() {
    return this.parent?.parent ? [...this.parent.ancestors(), this.parent] : [];
  }

  /** @param {boolean} open */
  setOpen(open) {
    if (this.open === open || this.children.length === 0) return;
    this.open = open;
    for (let box = /** @type {Box?} */ (this); box; box = box.parent) box.layout = null;
    for (const child of open ? this.children : []) {
      if (this.children.length === 1 || (child.node.kind === "region" && this.children.length === 2)) child.setOpen(true);
    }
  }
}

class Tree {
  /**
   * @param {Graph} graph
   * @param {boolean} byDevice Whether hues tell devices apart, and not islands.
   */
  constructor(graph, byDevice) {
    this.graph = graph;
    this.values = graph.values ?? [];
    this.byDevice = byDevice;
    /** @type {Box[]} */
    this.boxes = [];
    for (const node of graph.nodes) {
      const box = new Box(node, this.boxes[node.parent] ?? null);
      box.parent?.children.push(box);
      this.boxes.push(box);
    }
    this.root = this.boxes[0];
    /** @type {Step[]} */
    this.steps = [];
    /** Of a whole run. It has steps that belong to no node, too. */
    this.ms = 0;
    for (const box of this.boxes) this.connect(box);
    this.addUp();
  }

  /** @param {Step[]} steps */
  noteSteps(steps) {
    this.steps = steps;
    this.ms = steps.reduce((sum, { ms }) => sum + ms, 0);
    for (const index of steps.flatMap((step) => step.nodes ?? [])) {
      for (let box = /** @type {Box?} */ (this.boxes[index]); box && !box.profiled; box = box.parent) box.profiled = true;
    }
  }

  /** @param {number[] | undefined} indices */
  valuesOf(indices) {
    return (indices ?? []).map((index) => this.values[index]);
  }

  /** @param {GraphNode} node */
  hueOf(node) {
    if (node.unsupported) return UNSUPPORTED;
    if (node.island) return String(this.byDevice ? (node.device ?? 0) : node.island - 1);
    return node.hostReason ? HOST : "";
  }

  /**
   * Cuts each edge that reaches user into strands, one for each box that it passes through.
   * @param {Box} user
   */
  connect(user) {
    for (const value of this.valuesOf(user.node.args)) {
      if (!value.node) continue;
      const maker = this.boxes[value.node];
      maker.users.add(user);
      let [from, to] = [maker, user];
      while (from.parent && to.parent && from.parent !== to.parent) {
        if (from.depth >= to.depth) {
          from.parent.strands.push({ from, to: null, maker });
          from = from.parent;
          if (!from.node.op) from.result = value;
        } else {
          to.parent.strands.push({ from: null, to, maker });
          to = to.parent;
        }
      }
      if (from !== to) from.parent?.strands.push({ from, to, maker });
    }
  }

  addUp() {
    /** @type {Set<Value>} Weights that several ops share count for the first. */
    const seen = new Set();
    const used = new Set(this.boxes.flatMap((box) => box.node.args ?? []));
    for (const box of this.boxes) {
      const results = (box.node.kind === "output" ? box.node.args : box.node.results) ?? [];
      const shown = results.length === 1 ? results : results.filter((index) => used.has(index));
      if (shown.length === 1) box.result = this.values[shown[0]];
      for (const value of this.valuesOf(box.node.args)) {
        if (value.stored && !seen.has(value)) box.weightBytes += value.bytes ?? 0;
        seen.add(value);
      }
      if (box.node.kind === "op") box.hues.set(this.hueOf(box.node), (box.ops = 1));
    }
    for (const { parent, ops, ms, weightBytes, hues } of this.boxes.toReversed()) {
      if (!parent) continue;
      parent.ops += ops;
      parent.ms += ms;
      parent.weightBytes += weightBytes;
      for (const [hue, count] of hues) parent.hues.set(hue, (parent.hues.get(hue) ?? 0) + count);
    }
  }

  /**
   * Opens the closed boxes that can be seen, for as long as at most limit boxes can.
   * @param {number} limit
   */
  unfold(limit) {
    const visible = this.root.visible();
    let count = visible.length;
    for (const box of visible.filter((box) => !box.open)) {
      if (count + box.children.length > limit) continue;
      box.setOpen(true);
      count += box.visible().length;
    }
  }

  /** Closes the open boxes in which no other is open. */
  fold() {
    const innermost = this.root.visible().filter((box) => box.open && !box.children.some((child) => child.open));
    for (const box of innermost) box.setOpen(false);
  }

  /**
   * Opens the largest boxes first, until the graph shows its structure.
   * @param {() => boolean} fits Whether what is open has room.
   */
  openAtFirst(fits) {
    const [enough, tooMany] = [12, 48];
    for (let visible = this.root.visible(); ; visible = this.root.visible()) {
      const closed = visible.filter((box) => !box.open && box.children.length > 0 && visible.length + box.children.length <= tooMany);
      const largest = closed.sort((a, b) => b.ops - a.ops)[0];
      if (!largest || (largest.ops < this.root.ops / 3 && visible.length >= enough) || (largest.ops < 6 && visible.length > 6)) return;
      largest.setOpen(true);
      if (visible.length > 6 && !fits()) return largest.setOpen(false);
    }
  }
}
