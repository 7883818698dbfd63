// The pane with the IR before and after each pass. Only the rows in view have elements.
"use strict";

const ROW_HEIGHT = 20;

class PassesPane {
  constructor() {
    /** @type {Pass[]} */
    this.passes = [];
    this.index = 0;
    /** Only the lines that match it are shown. */
    this.query = "";
    /** @type {"Changes" | "Before" | "After"} */
    this.side = "Changes";
    /** @type {Row[]} */
    this.rows = [];
    this.listing = byId("listing");
    this.listing.addEventListener("scroll", () => this.drawRows());
    addEventListener("resize", () => this.drawRows());
  }

  /**
   * @param {Pass[]} passes
   * @param {string} query
   */
  show(passes, query) {
    const firstChange = passes.findIndex((pass, i) => i > 0 && pass.edits);
    const index = passes === this.passes ? this.index : Math.max(firstChange, 0);
    [this.passes, this.query] = [passes, query];
    fill(byId("pass-list"), passes.flatMap((pass, i) => [pass.stage !== passes[i - 1]?.stage && el("h2", pass.stage), this.linkOf(pass, i)]));
    this.choose(index);
  }

  /**
   * @param {Pass} pass
   * @param {number} index
   */
  linkOf({ name, edits }, index) {
    const added = (edits ?? []).reduce((sum, { add }) => sum + (add?.length ?? 0), 0);
    const dropped = (edits ?? []).reduce((sum, { drop }) => sum + drop, 0);
    const figure = el("span.figure", added > 0 && el("ins", `+${plain(added)}`), " ", dropped > 0 && el("del", `−${plain(dropped)}`));
    return button(edits ? ".link" : ".link.idle", () => this.choose(index), el("span.title", name), figure);
  }

  /** @param {number} index */
  choose(index, side = this.side) {
    if (!this.passes[index]) return;
    [this.index, this.side] = [index, side];
    const links = byId("pass-list").querySelectorAll(".link");
    links.forEach((link, i) => link.classList.toggle("current", i === index));
    links[index].scrollIntoView({ block: "nearest" });
    const matches = matcherOf(this.query);
    const rows = rowsOf(this.textBefore(index), this.passes[index].edits ?? []).filter(({ text }) => matches(text));
    const without = (/** @type {string} */ kind) => rows.filter((row) => row.kind !== kind);
    this.rows = side !== "Changes" ? without(side === "Before" ? "added" : "dropped") : this.query ? rows : withGaps(rows);
    if (index === 0) for (const row of rows) row.kind = "kept"; // All of the import is new, which is no news.
    this.drawHead();
    this.listing.scrollTo(0, 0);
    this.drawRows();
  }

  /** @param {number} index */
  textBefore(index) {
    /** @type {string[]} */
    let lines = [];
    for (const { edits } of this.passes.slice(0, index)) {
      let next = 0;
      const parts = (edits ?? []).flatMap(({ keep, drop, add }) => {
        next += keep + drop;
        return [lines.slice(next - keep - drop, next - drop), add ?? []];
      });
      if (edits) lines = [...parts, lines.slice(next)].flat();
    }
    return lines;
  }

  drawHead() {
    const [pass, earlier] = [this.passes[this.index], this.passes[this.index - 1]];
    const count = earlier && earlier.ops !== pass.ops ? `${plain(earlier.ops)} → ${counted(pass.ops, "op")}` : counted(pass.ops, "op");
    const sides = /** @type {const} */ (["Changes", "Before", "After"]).map((side) =>
      button(side === this.side ? ".current" : "", () => this.choose(this.index, side), side),
    );
    const found = this.query && el("span.chip", `only the ${counted(this.rows.length, "line")} with “${this.query}”`);
    fill(byId("pass-head"), [el("h2.name", pass.name), el("span.caption", pass.edits ? count : `${count}, no change`), found, el("nav", ...sides)]);
  }

  drawRows() {
    const first = Math.max(Math.floor(this.listing.scrollTop / ROW_HEIGHT) - 20, 0);
    const inView = this.rows.slice(first, first + Math.ceil(this.listing.clientHeight / ROW_HEIGHT) + 40);
    const rows = fill(byId("rows"), inView.map((row) => (row.hidden ? this.gapOf(row, row.hidden) : drawRow(row))));
    Object.assign(rows.style, { paddingTop: `${first * ROW_HEIGHT}px`, height: `${this.rows.length * ROW_HEIGHT}px` });
  }

  /**
   * @param {Row} gap
   * @param {Row[]} hidden
   */
  gapOf(gap, hidden) {
    const open = () => {
      this.rows = this.rows.flatMap((row) => (row === gap ? hidden : row));
      this.drawRows();
    };
    return button(".row.gap", open, `Show ${counted(hidden.length, "unchanged line")}`);
  }

  /** @param {string} key */
  actionOf(key) {
    const direction = key === "ArrowDown" ? 1 : key === "ArrowUp" ? -1 : 0;
    return direction === 0 ? undefined : () => this.choose(this.index + direction);
  }
}
