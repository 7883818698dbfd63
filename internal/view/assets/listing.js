// The rows of a listing of the IR, with what a pass has changed.
"use strict";

/**
 * @typedef {object} Row
 * @property {"kept" | "dropped" | "added" | "gap"} kind
 * @property {string} text
 * @property {number} depth
 * @property {string} [twin] What the same op is on the other side.
 * @property {Row[]} [hidden] The rows that a gap stands for.
 */

const CONTEXT_ROWS = 3;

/**
 * Returns the rows of both sides of a pass.
 * @param {string[]} before
 * @param {Edit[]} edits
 */
function rowsOf(before, edits) {
  /** @type {Row[]} */
  const rows = [];
  const [indentOld, indentNew] = [indenter(), indenter()];
  let next = 0;
  for (const { keep, drop, add } of [...edits, { keep: Infinity, drop: 0, add: null }]) {
    for (const text of before.slice(next, (next += keep))) {
      indentOld(text);
      rows.push({ kind: "kept", text, depth: indentNew(text) });
    }
    /** @type {Row[]} */
    const dropped = before.slice(next, (next += drop)).map((text) => ({ kind: "dropped", text, depth: indentOld(text) }));
    /** @type {Row[]} */
    const added = (add ?? []).map((text) => ({ kind: "added", text, depth: indentNew(text) }));
    for (const row of interleaved(dropped, added)) rows.push(row);
  }
  return rows;
}

/** Returns a function that takes the lines of a text in order, and gives the depth of each. */
function indenter() {
  let depth = 0;
  return (/** @type {string} */ text) => {
    if (text.startsWith("}")) depth--;
    return text.endsWith("{") ? depth++ : depth;
  };
}

/**
 * Puts each added row after the dropped one that defines the same values, if there is one.
 * @param {Row[]} dropped
 * @param {Row[]} added
 */
function interleaved(dropped, added) {
  const keyOf = (/** @type {Row} */ row) => /^(%\d+|\w+|\} do)/.exec(row.text)?.[0];
  const position = new Map(dropped.map((row, i) => [keyOf(row), i]));
  /** @type {Row[][]} */
  const parts = [];
  let [nextDropped, nextAdded] = [0, 0];
  added.forEach((row, i) => {
    const at = position.get(keyOf(row)) ?? -1;
    if (at < nextDropped) return;
    [row.twin, dropped[at].twin] = [dropped[at].text, row.text];
    parts.push(dropped.slice(nextDropped, at), added.slice(nextAdded, i), [dropped[at], row]);
    [nextDropped, nextAdded] = [at + 1, i + 1];
  });
  return [...parts, dropped.slice(nextDropped), added.slice(nextAdded)].flat();
}

/**
 * Replaces the rows that are far from any change with gaps.
 * @param {Row[]} rows
 */
function withGaps(rows) {
  /** @type {Row[]} */
  const shown = [];
  rows.forEach((row, i) => {
    const last = shown.at(-1);
    if (rows.slice(Math.max(i - CONTEXT_ROWS, 0), i + CONTEXT_ROWS + 1).some(({ kind }) => kind !== "kept")) shown.push(row);
    else if (last?.hidden) last.hidden.push(row);
    else shown.push({ kind: "gap", text: "", depth: 0, hidden: [row] });
  });
  return shown.flatMap((row) => (row.hidden && row.hidden.length <= CONTEXT_ROWS ? row.hidden : row));
}

/**
 * @param {string} text
 * @returns {string[]}
 */
function tokensOf(text) {
  return text.match(/ from "(?:[^"\\]|\\.)*"|"(?:[^"\\]|\\.)*"|%\d+|[\w.]+|./gu) ?? [];
}

/**
 * Returns a row with its syntax coloured, and the tokens that its twin lacks marked.
 * @param {Row} row
 */
function drawRow({ kind, text, depth, twin }) {
  const tokens = tokensOf(text);
  /** @type {Map<string, number>} */
  const spare = new Map();
  for (const token of tokensOf(twin ?? text)) spare.set(token, (spare.get(token) ?? 0) + 1);
  const opcode = text.startsWith("%") ? tokens.indexOf("=") + 2 : 0;
  const spans = tokens.map((token, i) => {
    const role = token[0] === "%" ? ".ssa" : token.startsWith(" from ") ? ".from" : i === opcode ? ".opcode" : "";
    const left = spare.get(token) ?? 0;
    spare.set(token, left - 1);
    return left > 0 ? (role ? el("span" + role, token) : token) : el("mark" + role, token);
  });
  return el(`div.row.${kind}`, "  ".repeat(Math.max(depth, 0)), ...spans);
}
