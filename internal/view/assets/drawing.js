// The elements of the boxes that can be seen, and of their edges.
"use strict";

const ISLAND_HUES = 8;
/** Smaller constants are mostly shapes and indices, whose size is of no interest. */
const MIN_WEIGHT_BYTES = 128;

/** @param {string} hue */
function colourOf(hue) {
  return /^\d/.test(hue) ? `var(--hue-${Number(hue) % ISLAND_HUES})` : `var(--${hue || "neutral"})`;
}

/** @param {string} hue */
function swatch(hue) {
  const element = el("span.swatch");
  element.style.background = colourOf(hue);
  return element;
}

/**
 * Returns bands of the commonest hues within a box. An unsupported op always shows.
 * @param {Box} box
 */
function stripeOf(box) {
  const weight = (/** @type {[string, number]} */ [hue, count]) => (hue === UNSUPPORTED ? Infinity : count);
  const hues = [...box.hues].sort((a, b) => weight(b) - weight(a)).slice(0, 4);
  const bands = hues.map(([hue], i) => `${colourOf(hue)} ${(100 * i) / hues.length}% ${(100 * (i + 1)) / hues.length}%`);
  const stripe = el("span.stripe");
  stripe.style.background = `linear-gradient(${bands.join()})`;
  return hues.length > 0 && stripe;
}

/** @param {Box} box */
function captionOf(box) {
  if (box.node.kind === "input" || box.node.kind === "output") return box.node.kind;
  if (box.node.op) return box.node.label === box.node.op ? "" : box.node.label;
  const ops = box.ops <= 3 ? box.all().filter((inner) => inner.node.op) : [];
  const caption = ops.map((inner) => inner.node.op).join(", ") || counted(box.ops, "op");
  return box.node.dynamic ? `dynamic, ${caption}` : caption;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/** @param {Route} route */
function drawRoute({ link, points, backward }) {
  const arrow = link.to && (link.to.open && !link.to.node.op && !backward ? null : points.at(backward ? 0 : -1));
  const back = backward ? 6 : -6;
  const line = points.map(({ x, y }) => ({ x, y: !arrow ? y : backward ? Math.max(y, arrow.y + back) : Math.min(y, arrow.y + back) }));
  const curves = line.slice(1).map(({ x, y }, i) => {
    const middle = (line[i].y + y) / 2;
    return `C${line[i].x} ${middle} ${x} ${middle} ${x} ${y}`;
  });
  const group = svg("g", { class: backward ? "edge backward" : "edge" });
  group.append(svg("path", { d: `M${line[0].x} ${line[0].y}${curves.join("")}` }));
  if (arrow) group.append(svg("path", { class: "arrow", d: `M${arrow.x} ${arrow.y}l-3.5 ${back}h7z` }));
  return group;
}

class Drawing {
  /**
   * @param {Tree} tree
   * @param {(box: Box) => void} toggle
   */
  constructor(tree, toggle) {
    this.tree = tree;
    this.toggle = toggle;
    /** @type {Map<Box, HTMLElement>} */
    this.elements = new Map();
    /** @type {Map<Element, Box>} */
    this.boxes = new Map();
    /** @type {Map<Element, Link>} */
    this.links = new Map();
    /** @type {Map<HTMLElement, Rectangle>} The headers of open boxes, and where those lie. */
    this.headers = new Map();
    this.slowest = tree.root.visible().reduce((ms, box) => (box.open ? ms : Math.max(ms, box.ms)), 0);
    this.element = el("div.root", ...this.contents(tree.root));
  }

  /** @param {Box} box */
  contents(box) {
    const { width, height, routes, places } = layoutOf(box);
    const edges = svg("svg", { width, height });
    for (const route of routes) this.links.set(edges.appendChild(drawRoute(route)), route.link);
    return [edges, ...[...places].map(([child, place]) => this.draw(child, place))];
  }

  /**
   * @param {Box} box
   * @param {Rectangle} place
   * @returns {HTMLElement}
   */
  draw(box, { x, y, width, height }) {
    const element = box.open ? el("div.frame", ...this.contents(box), this.header(box)) : this.card(box);
    element.classList.add("box", box.node.kind);
    element.classList.toggle("folded", box.children.length > 0 && !box.open);
    element.classList.toggle("refused", box.hues.has(UNSUPPORTED) && !box.open);
    element.style.setProperty("--hue", colourOf(this.tree.hueOf(box.node)));
    Object.assign(element.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
    this.elements.set(box, element);
    this.boxes.set(element, box);
    return element;
  }

  /** @param {Box} box */
  title(box) {
    const toggle = button(".toggle", () => this.toggle(box), box.open ? "−" : "+");
    Object.assign(toggle, { tabIndex: -1, ariaLabel: box.open ? "Close" : "Open", ariaExpanded: String(box.open) });
    const title = el("span.title", box.title);
    title.title = box.node.name || box.title;
    return [box.children.length > 0 && toggle, title];
  }

  /** @param {Box} box */
  cost(box) {
    if (box.ms > 0) return el("span.cost.time", spellTime(box.ms));
    if (this.tree.ms > 0) return box.profiled && el("span.cost", "fused");
    return box.weightBytes >= MIN_WEIGHT_BYTES && el("span.cost", spellBytes(box.weightBytes));
  }

  /** @param {Box} box */
  header(box) {
    const { hidden } = layoutOf(box);
    const caption = box.node.op ? captionOf(box) : (box.node.dynamic ? "dynamic, " : "") + counted(box.ops, "op");
    const note = hidden > 0 ? `, ${counted(hidden, "long edge")} not drawn` : "";
    const header = el("div.header", ...this.title(box), el("span.caption", caption + note), this.cost(box));
    this.headers.set(header, rectangleOf(box));
    return header;
  }

  /**
   * Slides the titles of wide boxes, so that they stay in view.
   * @param {number} left
   */
  keepTitlesRightOf(left) {
    for (const [header, { x, width }] of this.headers) {
      header.style.setProperty("--slide", `${Math.round(Math.max(Math.min(left - x, width - MIN_OPEN_WIDTH), 0))}px`);
    }
  }

  /** @param {Box} box */
  card(box) {
    const type = box.result && el("span.type", shortType(box.result.type));
    if (box.node.kind === "end") return el("div.pill", ...this.title(box), type);
    return el(
      "div.card",
      stripeOf(box),
      el("div.line", ...this.title(box), this.cost(box)),
      el("div.line", el("span.caption", captionOf(box)), type),
      box.ms > 0 && bar(box.ms / this.slowest),
    );
  }

  /** @param {EventTarget?} target */
  boxAt(target) {
    const element = target instanceof Element ? target.closest(".box") : null;
    return (element && this.boxes.get(element)) ?? null;
  }

  /**
   * Marks a box, and the edges that reach it or leave it.
   * @param {Box?} selected
   */
  mark(selected) {
    for (const [box, element] of this.elements) element.classList.toggle("selected", box === selected);
    const around = new Set([selected, ...(selected?.ancestors() ?? [])]);
    const makers = new Set(selected?.parent?.strands.filter(({ to }) => to === selected).map(({ maker }) => maker));
    for (const [element, { from, to, strands }] of this.links) {
      const feeds = (!to || around.has(to)) && strands.some(({ maker }) => makers.has(maker));
      const follows = from === selected || strands.some(({ maker }) => maker === selected);
      element.classList.toggle("selected", selected !== null && (feeds || follows));
    }
  }
}
