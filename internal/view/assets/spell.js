// Numbers and types as people read them.
"use strict";

/** @param {number} number */
function plain(number) {
  return number.toLocaleString("en");
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${plain(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} number */
function rounded(number, digits = 4) {
  return String(Number.isInteger(number) ? number : Number(number.toPrecision(digits)));
}

/** @param {number} bytes */
function spellBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  const size = bytes / 1024 ** power;
  return `${size.toFixed(size < 10 && power > 0 ? 1 : 0)} ${units[power]}`;
}

/** @param {number} ms */
function spellTime(ms) {
  if (ms >= 1000) return `${rounded(ms / 1000, 3)} s`;
  return ms >= 1 ? `${rounded(ms, 3)} ms` : `${rounded(ms * 1000, ms >= 0.1 ? 3 : 2)} µs`;
}

/** @param {number} share From 0 to 1. */
function spellShare(share) {
  return `${(100 * share).toFixed(1)}%`;
}

/**
 * Spells float32[1,8] as "f32 1×8", for a card.
 * @param {string} type
 */
function shortType(type) {
  const [, dtype, sizes] = /^(\w+)\[(.*)\]$/.exec(type) ?? [];
  if (!dtype) return type.replace(/<.*/, "");
  const short = dtype.replace("float", "f").replace("uint", "u").replace("int", "i").replace("any", "");
  return sizes === "..." ? short : `${short} ${sizes.replaceAll(",", "×")}`.trim();
}
