// Makes and changes elements. A string always becomes text, never markup.
/* exported byId, element, named, shape, setText, setContent */
"use strict";

/** @typedef {(string | Node)[]} Content */

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Content} content
 */
function element(tag, className = "", ...content) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...content);
  return made;
}

/**
 * Text that a player or a host chose. The style sheet gives it a box of its own, so that it can neither
 * reorder its neighbours nor draw over them.
 * @param {string} text
 */
function named(text) {
  return element("bdi", "", text);
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.textContent = text;
  return made;
}

/**
 * Leaves equal text alone, so that a selection survives and a screen reader does not repeat it.
 * @param {Element} target
 * @param {string} text
 */
function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/**
 * Likewise for content with elements in it.
 * @param {Element} target
 * @param {Content} content
 */
function setContent(target, content) {
  const wanted = /** @type {Element} */ (target.cloneNode());
  wanted.append(...content);
  if (!wanted.isEqualNode(target)) target.replaceChildren(...wanted.childNodes);
}
