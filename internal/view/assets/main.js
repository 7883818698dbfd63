// The page as a whole: its signatures, tabs, theme and keys.
"use strict";

/** @typedef {"running" | "saved" | "passes" | "profile"} Tab */

/** @type {[Tab, string, string][]} */
const TABS = [
  ["running", "As it runs", "Skerry's ops after the passes, in their islands"],
  ["saved", "As saved", "The file's own ops"],
  ["passes", "Passes", "The IR before and after each pass"],
  ["profile", "Profile", "The time of each kernel"],
];

class App {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.signature = page.signatures[0];
    /** @type {Tab} */
    this.tab = "running";
    /** @type {Map<Graph, Tree>} */
    this.trees = new Map();
    this.graphPane = new GraphPane();
    this.passesPane = new PassesPane();
    this.search = new Search(() => (this.tab === "passes" ? null : this.subject()));
    this.search.input.addEventListener("input", () => this.tab === "passes" && this.showTab("passes"));

    const chooser = /** @type {HTMLSelectElement} */ (byId("signature"));
    fill(chooser, page.signatures.map(({ name }) => el("option", name)));
    chooser.addEventListener("change", () => this.showSignature(page.signatures[chooser.selectedIndex]));
    byId("theme").addEventListener("click", () => document.documentElement.classList.toggle("inverted"));
    byId("show-help").addEventListener("click", () => /** @type {HTMLDialogElement} */ (byId("help")).showModal());
    addEventListener("keydown", (event) => this.onKey(event));
    this.showSignature(this.signature);
  }

  /** Returns the graph that is shown, or that a search or a step leads to. */
  subject() {
    const { page, signature } = this;
    const tab = this.tab === "saved" || !signature.running ? "saved" : "running";
    const graph = signature[tab] ?? EMPTY_GRAPH;
    const tree = this.trees.get(graph) ?? new Tree(graph, Boolean(page.devices));
    if (!this.trees.has(graph) && graph === signature.running) tree.noteSteps(signature.profile?.steps ?? []);
    this.trees.set(graph, tree);
    const reveal = (/** @type {Box} */ box) => {
      if (this.tab !== tab) this.showTab(tab);
      this.graphPane.reveal(box);
    };
    return { page, signature, tree, reveal };
  }

  /** @param {Signature} signature */
  showSignature(signature) {
    this.signature = signature;
    this.showTab(signature[this.tab] ? this.tab : signature.running ? "running" : "saved");
  }

  /** @param {Tab} tab */
  showTab(tab) {
    const { signature } = this;
    this.tab = tab;
    const buttons = TABS.filter(([id]) => signature[id]).map(([id, name, title]) =>
      Object.assign(button(id === tab ? ".current" : "", () => this.showTab(id), name), { title }),
    );
    fill(byId("tabs"), buttons);
    const pane = tab === "running" || tab === "saved" ? "graph" : tab;
    for (const name of ["graph", "passes", "profile"]) byId(`${name}-pane`).hidden = name !== pane;
    if (tab === "passes") this.passesPane.show(signature.passes ?? [], this.search.input.value.trim());
    else if (tab === "profile" && signature.profile) showProfile(this.subject(), signature.profile);
    else this.showGraph(this.subject());
  }

  /** @param {Subject} subject */
  showGraph(subject) {
    fill(byId("overview"), overviewOf(subject));
    this.graphPane.onSelect = (box) => fill(byId("details"), detailsOf(subject, box)).scrollTo(0, 0);
    this.graphPane.show(subject.tree);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const { key, target, ctrlKey, metaKey, altKey, shiftKey } = event;
    const ownsKey = key === "Enter" ? "input, select, dialog, button, summary" : "input, select, dialog";
    if (event.defaultPrevented || ctrlKey || metaKey || altKey || (target instanceof Element && target.closest(ownsKey))) return;
    const pane = this.tab === "passes" ? this.passesPane : this.tab === "profile" ? null : this.graphPane;
    const action = key === "/" ? () => this.startSearch() : pane?.actionOf(key, shiftKey);
    if (!action) return;
    event.preventDefault();
    action();
  }

  startSearch() {
    this.search.input.focus();
    this.search.input.select();
  }
}

addEventListener("DOMContentLoaded", async () => {
  try {
    new App(await readPage());
  } catch (error) {
    document.querySelector("main")?.replaceChildren(el("p.problem", `The page is damaged, or this browser is too old for it: ${error}`));
    throw error;
  }
});
