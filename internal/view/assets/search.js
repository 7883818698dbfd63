// Finding boxes by their names, ops, types, weights and reasons.
"use strict";

const MAX_MATCHES = 60;

/**
 * Returns a test of whether a text has every word of a query, in any case.
 * @param {string} query
 */
function matcherOf(query) {
  const words = query.toLowerCase().split(/\s+/);
  return (/** @type {string} */ text) => words.every((word) => text.toLowerCase().includes(word));
}

/**
 * Returns the boxes that have every word of a query, the closest first.
 * @param {Tree} tree
 * @param {string} query
 */
function findBoxes(tree, query) {
  const [whole, matches] = [query.trim().toLowerCase(), matcherOf(query)];
  /** @type {Box[][]} */
  const [exact, named, others] = [[], [], []];
  for (const box of tree.boxes.slice(1)) {
    const { name, label, op, hostReason, unsupported, args, results } = box.node;
    if (box.node.kind === "run" || box.node.kind === "end") continue;
    const names = [name, label, op].map((text) => text?.toLowerCase());
    const values = [...tree.valuesOf(results).map(({ type }) => type), ...tree.valuesOf(args).map(({ stored }) => stored?.name)];
    if (!matches([...names, hostReason, unsupported && UNSUPPORTED, ...values].join(" "))) continue;
    (names.includes(whole) ? exact : `${label} ${op ?? ""}`.toLowerCase().includes(whole) ? named : others).push(box);
  }
  return [...exact, ...named, ...others];
}

class Search {
  /** @param {() => Subject?} currentSubject It gives null where no graph is searched. */
  constructor(currentSubject) {
    this.currentSubject = currentSubject;
    this.input = /** @type {HTMLInputElement} */ (byId("search"));
    this.list = byId("matches");
    /** @type {HTMLElement[]} */
    this.links = [];
    this.chosen = 0;
    this.input.addEventListener("input", () => this.update());
    this.input.addEventListener("focus", () => this.update());
    this.input.addEventListener("blur", () => (this.list.hidden = true));
    this.input.addEventListener("keydown", (event) => this.onKey(event));
    this.list.addEventListener("mousedown", (event) => event.preventDefault()); // The list would close before the click.
  }

  update() {
    const subject = this.currentSubject();
    this.list.hidden = !subject || !this.input.value.trim();
    this.links = [];
    if (!subject || this.list.hidden) return;
    const boxes = findBoxes(subject.tree, this.input.value);
    this.links = boxes.slice(0, MAX_MATCHES).map((box) => {
      const link = linkTo(subject, box, box.children.length > 0 ? counted(box.ops, "op") : box.result && shortType(box.result.type));
      if (box.node.op) link.querySelector(".caption")?.replaceChildren(box.node.name ?? "");
      return link;
    });
    const count = boxes.length > MAX_MATCHES ? `The first ${MAX_MATCHES} of ${counted(boxes.length, "node")}` : counted(boxes.length, "node");
    fill(this.list, [el("p.hint", count), ...this.links]);
    this.choose(0);
  }

  /** @param {number} index */
  choose(index) {
    this.chosen = Math.max(0, Math.min(index, this.links.length - 1));
    this.links.forEach((link, i) => link.classList.toggle("current", i === this.chosen));
    this.links[this.chosen]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (event.key === "ArrowDown") this.choose(this.chosen + 1);
    else if (event.key === "ArrowUp") this.choose(this.chosen - 1);
    else if (event.key === "Enter") this.links[this.chosen]?.click();
    else if (event.key === "Escape") this.input.blur();
    else return;
    event.preventDefault();
  }
}
