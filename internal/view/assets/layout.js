// Where boxes and edges lie. Dagre lays out the children of each open box by themselves, so the work
// follows what is open, and a click lays out only the boxes around it.
"use strict";

/** @typedef {{x: number, y: number}} Point */
/** @typedef {Point & {width: number, height: number}} Rectangle */
/** @typedef {{from: Box?, to: Box?, strands: Strand[]}} Link The strands that join one pair. */
/** @typedef {{link: Link, points: Point[], backward: boolean}} Route Its points lead downwards. */
/**
 * @typedef {object} Layout
 * @property {number} width
 * @property {number} height
 * @property {Map<Box, Rectangle>} places Of the children.
 * @property {Route[]} routes
 * @property {Map<Box, number>} entries Where what each maker computes crosses the top border.
 * @property {Map<Box, number>} exits And the bottom border.
 * @property {number} hidden How many links are not drawn.
 */

const CARD = { least: 168, most: 320, height: 52 };
const PILL_HEIGHT = 30;
const HEADER_HEIGHT = 32;
const PADDING = 16;
const MIN_OPEN_WIDTH = 280;
/** Between rows: of a chain, and where edges bend. */
const GAPS = { straight: 24, bent: 44 };
/** More links than this in one box say nothing, and take long to lay out. The shortest are kept. */
const MAX_LINKS = 120;
/** More makers than this cross a border at one place. */
const MAX_PORTS = 8;

/**
 * @param {Box} box It is open.
 * @returns {Layout}
 */
function layoutOf(box) {
  return (box.layout ??= new Arrangement(box).layout);
}

/**
 * Guesses the width that a closed box needs. Measuring would be slow, and what is too long gets an ellipsis.
 * @param {Box} box
 */
function widthOf(box) {
  const type = box.result ? shortType(box.result.type) : "";
  const isPill = box.node.kind === "end";
  const lines = isPill ? [7.5 * (box.title + type).length] : [7.8 * box.title.length + 80, 6.2 * captionOf(box).length + 6.8 * type.length];
  return Math.max(isPill ? 96 : CARD.least, Math.min(Math.ceil(Math.max(...lines) / 8) * 8 + 40, CARD.most));
}

/** @param {Box} box */
function linksOf(box) {
  const position = new Map(box.children.map((child, i) => [/** @type {Box?} */ (child), i]));
  /** @type {Map<string, Strand[]>} */
  const pairs = new Map();
  for (const strand of box.strands) addTo(pairs, `${position.get(strand.from)} ${position.get(strand.to)}`, strand);
  const length = (/** @type {Link} */ { from, to }) => Math.abs((position.get(to) ?? position.size) - (position.get(from) ?? -1));
  const links = [...pairs.values()].map((strands) => ({ from: strands[0].from, to: strands[0].to, strands }));
  return links.length > MAX_LINKS ? links.sort((a, b) => length(a) - length(b)) : links;
}

/** The layout of one open box, while it is being made. */
class Arrangement {
  /** @param {Box} box */
  constructor(box) {
    const links = linksOf(box);
    this.links = links.slice(0, MAX_LINKS);
    // Dagre keeps its nodes in plain objects, so they go by numbers, and never by the model's names.
    this.ids = new Map(box.children.map((child, i) => [/** @type {Box?} */ (child), String(i)]));
    this.isChain = [links.map(({ from }) => from), links.map(({ to }) => to)].every((ends) => new Set(ends).size === ends.length);
    this.gap = this.isChain ? GAPS.straight : GAPS.bent;
    this.graph = this.runDagre(box.children);

    const { left, right } = this.findSides();
    // Where layers feed each other, dagre turns an edge round, and may then put a child as low as the border.
    const bottom = Math.max(this.graph.node("bottom").y, ...this.nodes().map(({ y, height }) => y + height / 2 + this.gap));
    const top = this.graph.node("top").y;
    const width = Math.max(right - left + 2 * PADDING, MIN_OPEN_WIDTH);
    this.top = box.parent ? HEADER_HEIGHT : 0;
    this.mirror = this.readsBackwards() ? -1 : 1;
    this.shift = { x: (width - this.mirror * (left + right)) / 2, y: this.top - top - (this.gap - GAPS.straight) / 2 };
    const height = bottom + this.shift.y - this.gap / 3;
    this.bands = this.findBands();
    this.places = new Map(box.children.map((child) => [child, this.placeOf(child)]));
    const [entries, exits] = [this.ports("from"), this.ports("to")];
    /** @type {Layout} */
    this.layout = { width, height, places: this.places, routes: [], entries, exits, hidden: links.length - this.links.length };
    this.layout.routes = this.links.flatMap((link) => this.routesOf(link));
  }

  /** @param {Box[]} children */
  runDagre(children) {
    const graph = new dagre.graphlib.Graph().setGraph({ ranksep: this.gap, nodesep: 24, edgesep: 12 });
    for (const border of ["top", "bottom"]) graph.setNode(border, { width: 1, height: 1 });
    const chainWidth = Math.max(...children.filter((child) => !child.open).map(widthOf)); // A chain looks best with one width.
    for (const child of children) {
      const card = { width: this.isChain ? chainWidth : widthOf(child), height: CARD.height };
      const { width, height } = child.open ? layoutOf(child) : child.node.kind === "end" ? { width: widthOf(child), height: PILL_HEIGHT } : card;
      graph.setNode(this.idOf(child), { width, height });
    }
    for (const { from, to } of this.links) graph.setEdge(this.idOf(from, "top"), this.idOf(to, "bottom"), { weight: from && to ? 4 : 2 });
    // Edges that are not drawn keep every child between the borders, and a loop's condition above its body.
    const position = (/** @type {Box?} */ child, /** @type {number} */ border) => (child ? Number(this.idOf(child)) : border);
    const forward = this.links.filter(({ from, to }) => position(from, -1) < position(to, Infinity));
    if (children[0]?.node.label === "condition" && children[0].node.kind === "region") {
      graph.setEdge("0", "1", { weight: 8 });
      forward.push({ from: children[0], to: children[1], strands: [] });
    }
    for (const child of children) {
      if (!forward.some((link) => link.to === child)) graph.setEdge("top", this.idOf(child), { weight: 1 });
      if (!forward.some((link) => link.from === child)) graph.setEdge(this.idOf(child), "bottom", { weight: 1 });
    }
    if (children.length === 0) graph.setEdge("top", "bottom", {});
    dagre.layout(graph);
    return graph;
  }

  /** @param {Box?} child */
  idOf(child, border = "") {
    return this.ids.get(child) ?? border;
  }

  /** @returns {Rectangle[]} The children in order, by their middles, as dagre has them. */
  nodes() {
    return [...this.ids.values()].map((id) => this.graph.node(id));
  }

  /**
   * @param {Link} link
   * @returns {Point[]} Those between its ends, as dagre has them.
   */
  bendsOf({ from, to }) {
    return this.graph.edge(this.idOf(from, "top"), this.idOf(to, "bottom")).points.slice(1, -1);
  }

  /** Returns how far the children and the edges reach. Dagre's own width leaves out the edges. */
  findSides() {
    const sides = this.nodes().flatMap(({ x, width }) => [x - width / 2, x + width / 2]);
    const xs = [...sides, ...this.links.flatMap((link) => this.bendsOf(link).map(({ x }) => x))];
    return xs.length > 0 ? { left: Math.min(...xs), right: Math.max(...xs) } : { left: 0, right: 0 };
  }

  /** Whether most rows have their earlier children on the right. To dagre, a layout is as good as its mirror image. */
  readsBackwards() {
    const nodes = this.nodes();
    const orders = nodes.flatMap((earlier, i) => nodes.slice(i + 1).map(({ x, y }) => (y === earlier.y ? Math.sign(x - earlier.x) : 0)));
    return orders.reduce((sum, order) => sum + order, 0) < 0;
  }

  /** @param {Box} child */
  placeOf(child) {
    const { x, width, height } = this.graph.node(this.idOf(child));
    return { x: this.mirror * x + this.shift.x - width / 2, y: this.rowOf(child).top, width, height };
  }

  /**
   * Returns the top and the bottom of a child's row. The children of a row hang from its top.
   * @param {Box} child
   */
  rowOf(child) {
    const middle = Math.round(this.graph.node(this.idOf(child)).y + this.shift.y);
    const half = this.bands.get(middle) ?? 0;
    return { top: middle - half, bottom: middle + half };
  }

  /** Returns half the height of each row of children, by its middle. Edges cross a row straight, and bend only between rows. */
  findBands() {
    /** @type {Map<number, number>} */
    const bands = new Map();
    for (const { y, height } of this.nodes()) {
      const middle = Math.round(y + this.shift.y);
      bands.set(middle, Math.max(bands.get(middle) ?? 0, height / 2));
    }
    return bands;
  }

  /**
   * Returns where a link passes the rows between its ends, from the top down.
   * @param {Link} link
   * @returns {Point[]}
   */
  waypoints(link) {
    const shifted = this.bendsOf(link).map(({ x, y }) => ({ x: this.mirror * x + this.shift.x, y: Math.round(y + this.shift.y) }));
    return shifted.filter(({ y }) => this.bands.has(y)).sort((a, b) => a.y - b.y);
  }

  /**
   * Returns where each maker's strands cross the top border, for "from", or the bottom one.
   * @param {"from" | "to"} end
   */
  ports(end) {
    /** @type {Map<Box, number[]>} */
    const wanted = new Map();
    for (const link of this.links.filter((link) => !link[end])) {
      const nearest = this.waypoints(link).at(end === "from" ? 0 : -1);
      for (const strand of link.strands) addTo(wanted, strand.maker, nearest?.x ?? this.endOf(strand, end === "from" ? "to" : "from"));
    }
    const mean = (/** @type {number[]} */ xs) => xs.reduce((sum, x) => sum + x) / xs.length;
    const shared = wanted.size > MAX_PORTS ? mean([...wanted.values()].flat()) : undefined;
    return new Map([...wanted].map(([maker, xs]) => [maker, shared ?? mean(xs)]));
  }

  /**
   * Returns how far to the right a strand starts or ends.
   * @param {Strand} strand
   * @param {"from" | "to"} end
   * @returns {number}
   */
  endOf(strand, end) {
    const child = strand[end];
    if (!child) return (end === "from" ? this.layout.entries : this.layout.exits).get(strand.maker) ?? 0;
    const place = /** @type {Rectangle} */ (this.places.get(child));
    const port = child.open ? layoutOf(child)[end === "from" ? "exits" : "entries"].get(strand.maker) : undefined;
    return place.x + (port ?? place.width / 2);
  }

  /**
   * Returns the top and the bottom of a child, and the bottom of its row. For null, they are those of a border.
   * @param {Box?} child
   * @param {number} border
   */
  extentOf(child, border) {
    const { y, height } = (child && this.places.get(child)) ?? { y: border, height: 0 };
    return { top: y, bottom: y + height, rowBottom: child ? this.rowOf(child).bottom : border };
  }

  /**
   * @param {Link} link
   * @returns {Route[]} One for each pair of places that its strands join.
   */
  routesOf(link) {
    const [source, target] = [this.extentOf(link.from, this.top), this.extentOf(link.to, this.layout.height)];
    const backward = source.top > target.top;
    const [upper, lower] = backward ? [target, source] : [source, target];
    const middle = this.waypoints(link).flatMap(({ x, y }) => [-1, 1].map((side) => ({ x, y: y + side * (this.bands.get(y) ?? 0) })));
    const endsOf = (/** @type {Strand} */ strand) => [this.endOf(strand, "from"), this.endOf(strand, "to")];
    /** @type {Map<string, Strand[]>} */
    const bundles = new Map();
    for (const strand of link.strands) addTo(bundles, String(endsOf(strand)), strand);
    return [...bundles.values()].map((strands) => {
      const [from, to] = endsOf(strands[0]);
      const aside = PADDING - 4; // A backward edge keeps clear of those that leave the same box.
      const [start, end] = backward ? [to + aside, from + aside] : [from, to];
      const leaving = [upper.bottom, upper.rowBottom].map((y) => ({ x: start, y }));
      return { link: { ...link, strands }, points: [...leaving, ...middle, { x: end, y: lower.top }], backward };
    });
  }
}

/**
 * Returns where a visible box lies on the canvas.
 * @param {Box} box
 * @returns {Rectangle}
 */
function rectangleOf(box) {
  if (!box.parent) return { x: 0, y: 0, width: layoutOf(box).width, height: layoutOf(box).height };
  const [outer, place] = [rectangleOf(box.parent), /** @type {Rectangle} */ (layoutOf(box.parent).places.get(box))];
  return { ...place, x: outer.x + place.x, y: outer.y + place.y };
}
