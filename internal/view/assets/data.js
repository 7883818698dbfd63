// The data of the page, which page.go defines and explains. The scripts of this folder share one scope,
// and none uses another before the document has loaded, so their order does not matter.
"use strict";

/** @typedef {{name: string, value: string}} Fact */
/**
 * @typedef {object} Page
 * @property {string} format
 * @property {string} device
 * @property {string[]?} devices
 * @property {Fact[]?} facts
 * @property {string[]?} problems
 * @property {Signature[]} signatures
 */
/**
 * @typedef {object} Signature
 * @property {string} name
 * @property {string[]?} state
 * @property {string[]?} problems
 * @property {number} weightBytes
 * @property {number} arenaBytes
 * @property {Graph?} saved
 * @property {Graph?} running
 * @property {Pass[]?} passes
 * @property {Profile?} profile
 */
/** @typedef {{nodes: GraphNode[], values: Value[]?}} Graph */
/**
 * @typedef {object} GraphNode
 * @property {"op" | "input" | "output" | "end" | "layer" | "run" | "region" | "island"} kind
 * @property {number} parent
 * @property {string} label
 * @property {string} [name]
 * @property {string} [op]
 * @property {number[]} [args]
 * @property {number[]} [results]
 * @property {Fact[]} [attrs]
 * @property {number} [island]
 * @property {number} [device]
 * @property {boolean} [dynamic]
 * @property {boolean} [gathers]
 * @property {string} [hostReason]
 * @property {string} [unsupported]
 * @property {number} [ms]
 */
/** @typedef {{node?: number, type: string, bytes?: number, quant?: Quant, stored?: Stored}} Value */
/** @typedef {{channels: number, axis: number, scales: string[], zeroPoints: number[], least: string, greatest: string}} Quant */
/** @typedef {{name: string, count: number, first: string[]?, spread?: Spread}} Stored */
/** @typedef {{min: number, max: number, mean: number, zeros: number, notFinite: number, histogram: number[]?}} Spread */
/** @typedef {{stage: string, name: string, ops: number, edits: Edit[]?}} Pass */
/** @typedef {{keep: number, drop: number, add: string[]?}} Edit */
/** @typedef {{threads: number, madeUp: boolean, steps: Step[]?}} Profile */
/** @typedef {{kernel: string, nodes: number[]?, calls: number, ms: number, flops: number, bytes: number}} Step */

/** @type {Graph} */
const EMPTY_GRAPH = { nodes: [{ kind: "region", parent: 0, label: "" }], values: [] };

/** @returns {Promise<Page>} */
function readPage() {
  const binary = atob(byId("data").textContent ?? "");
  const compressed = new Blob([Uint8Array.from(binary, (character) => character.charCodeAt(0))]);
  return new Response(compressed.stream().pipeThrough(new DecompressionStream("gzip"))).json();
}
