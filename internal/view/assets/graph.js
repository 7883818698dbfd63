// The pane with a graph: what is open, what is selected, and the clicks and keys that change those.
"use strict";

/** Unfolding a level stops at so many boxes. */
const MAX_UNFOLDED = 1200;

class GraphPane {
  constructor() {
    const frame = byId("viewport");
    this.viewport = new Viewport(frame, byId("canvas"), (left) => this.drawing.keepTitlesRightOf(left));
    this.tree = new Tree(EMPTY_GRAPH, false);
    this.drawing = new Drawing(this.tree, () => {});
    /** @type {Box?} */
    this.selected = null;
    /** @type {(box: Box?) => void} */
    this.onSelect = () => {};
    /** @type {WeakMap<Tree, {camera: Viewport["camera"], selected: Box?}>} How each graph was left. */
    this.left = new WeakMap();

    frame.addEventListener("click", (event) => {
      const onToggle = event.target instanceof HTMLButtonElement;
      if (!this.viewport.dragged && !onToggle) this.select(this.drawing.boxAt(event.target));
    });
    frame.addEventListener("dblclick", (event) => {
      const box = this.drawing.boxAt(event.target);
      if (box && !(event.target instanceof HTMLButtonElement)) this.toggle(box);
    });
    for (const [id, key] of Object.entries({ "zoom-in": "+", "zoom-out": "-", fit: "0", unfold: "e", fold: "c" })) {
      byId(id).addEventListener("click", () => this.actionOf(key)?.());
    }
  }

  /** @param {Tree} tree */
  show(tree) {
    this.left.set(this.tree, { camera: this.viewport.camera, selected: this.selected });
    const left = this.left.get(tree);
    this.tree = tree;
    if (!left) tree.openAtFirst(() => layoutOf(tree.root).width * READABLE_SCALE < this.viewport.frame.clientWidth);
    this.redraw();
    this.select(left?.selected ?? null);
    if (left) this.viewport.moveTo(left.camera);
    else this.showStart();
  }

  /** Shows the whole graph if it can then be read, and otherwise its first box. */
  showStart() {
    const whole = rectangleOf(this.tree.root);
    this.viewport.fit(whole, Math.min(this.viewport.scaleAcross(whole.width), READABLE_SCALE));
    const first = this.tree.root.children.at(0);
    if (first) this.viewport.show(rectangleOf(first));
  }

  redraw() {
    this.drawing = new Drawing(this.tree, (box) => this.toggle(box));
    this.viewport.canvas.replaceChildren(this.drawing.element);
  }

  /** @param {Box?} box */
  select(box) {
    this.selected = box;
    this.drawing.mark(box);
    this.onSelect(box);
  }

  /**
   * Opens what hides a box, selects it and brings it into view.
   * @param {Box} box
   */
  reveal(box) {
    if (!this.drawing.elements.has(box)) {
      for (const outer of box.ancestors()) outer.setOpen(true);
      this.redraw();
    }
    this.select(box);
    if (this.viewport.camera.scale < LEGIBLE_SCALE) this.viewport.zoom(READABLE_SCALE / this.viewport.camera.scale);
    this.viewport.show(rectangleOf(box));
    this.viewport.frame.focus();
  }

  /**
   * Opens or closes a box, whose top stays where it is on the screen unless it needs room.
   * @param {Box} box
   */
  toggle(box) {
    const before = rectangleOf(box);
    box.setOpen(!box.open);
    this.redraw();
    const [after, { scale }] = [rectangleOf(box), this.viewport.camera];
    this.viewport.pan((before.x + before.width / 2 - after.x - after.width / 2) * scale, (before.y - after.y) * scale);
    if (box.open) this.viewport.makeRoomFor(after);
    else this.viewport.show(after);
    this.select(box);
    this.viewport.frame.focus();
  }

  /** @param {() => void} change It opens or closes boxes all over. */
  refold(change) {
    change();
    this.redraw();
    const around = this.selected ? [...this.selected.ancestors(), this.selected] : [];
    const kept = around.findLast((box) => this.drawing.elements.has(box));
    if (kept) return this.reveal(kept);
    this.select(null);
    this.showStart();
  }

  /** @param {1 | -1} direction */
  step(direction) {
    const visible = this.tree.root.visible();
    const next = visible[this.selected ? visible.indexOf(this.selected) + direction : 0];
    if (next) this.reveal(next);
  }

  /**
   * @param {string} key
   * @returns {(() => void) | undefined}
   */
  actionOf(key, shifted = false) {
    const [{ selected, viewport, tree }, stride] = [this, 120];
    const outer = selected?.ancestors().at(-1);
    /** @type {Record<string, () => void>} */
    const pans = {
      ArrowUp: () => viewport.pan(0, stride),
      ArrowDown: () => viewport.pan(0, -stride),
      ArrowLeft: () => viewport.pan(stride, 0),
      ArrowRight: () => viewport.pan(-stride, 0),
    };
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowUp: () => this.step(-1),
      ArrowDown: () => this.step(1),
      ArrowLeft: () => (selected?.open ? this.toggle(selected) : outer && this.reveal(outer)),
      ArrowRight: () => (selected && !selected.open ? this.toggle(selected) : this.step(1)),
      Enter: () => selected && this.toggle(selected),
      Escape: () => this.select(null),
      "+": () => viewport.zoom(1.25),
      "=": () => viewport.zoom(1.25),
      "-": () => viewport.zoom(0.8),
      0: () => viewport.fit(rectangleOf(tree.root)),
      e: () => this.refold(() => tree.unfold(MAX_UNFOLDED)),
      c: () => this.refold(() => tree.fold()),
    };
    return (shifted && pans[key]) || actions[key.length === 1 ? key.toLowerCase() : key];
  }
}
