// Building elements. Text only ever becomes text nodes: the page's policy refuses HTML from strings.
"use strict";

/** @typedef {Node | string | false | null | undefined} Content */

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} selector A tag and its classes, as in "div.card.open".
 * @param {...Content} contents
 */
function el(selector, ...contents) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, contents);
}

/**
 * @param {HTMLElement} element
 * @param {Content[]} contents They replace what it held.
 */
function fill(element, contents) {
  element.replaceChildren();
  for (const content of contents) if (content) element.append(content);
  return element;
}

/**
 * @param {string} selector The classes, as in ".link".
 * @param {() => void} act
 * @param {...Content} contents
 */
function button(selector, act, ...contents) {
  const element = el("button" + selector, ...contents);
  element.addEventListener("click", act);
  return element;
}

/**
 * @param {string} title
 * @param {...Content} contents
 * @returns {Content} Nothing, if there are no contents.
 */
function section(title, ...contents) {
  return contents.some(Boolean) && el("section", el("h2", title), ...contents);
}

/** @param {[string, Content][]} pairs Those with no content are left out. */
function facts(pairs) {
  const given = pairs.filter(([, content]) => content);
  return given.length > 0 && el("dl.facts", ...given.flatMap(([name, content]) => [el("dt", name), el("dd", content)]));
}

/**
 * Shows the first items of a list that may be very long, and a button for more.
 * @template T
 * @param {T[]} items
 * @param {(item: T, index: number) => Content} show
 * @param {number} count
 * @returns {Content[]}
 */
function firstOf(items, show, count = 12, start = 0) {
  const end = start + count;
  const more = button(".more", () => more.replaceWith(...el("div", ...firstOf(items, show, 200, end)).childNodes));
  more.append(`${plain(items.length - end)} more…`);
  return [...items.slice(start, end).map((item, i) => show(item, start + i)), items.length > end && more];
}

/** @param {number} share From 0 to 1. */
function bar(share) {
  const filled = el("span");
  filled.style.width = `${100 * share}%`;
  return el("span.bar", filled);
}

/**
 * Appends to a list in a map.
 * @template K, V
 * @param {Map<K, V[]>} map
 * @param {K} key
 * @param {V} value
 */
function addTo(map, key, value) {
  const list = map.get(key);
  if (list) list.push(value);
  else map.set(key, [value]);
}
