// SPDX-License-Identifier: GPL-2.0
// Making elements, and writing numbers. Text only ever becomes a text node.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * replaceChildren() for more children than a call can have arguments.
 * @param {HTMLElement} parent
 * @param {Node[]} children
 */
export function fill(parent, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) fragment.append(child);
  parent.replaceChildren(fragment);
}

/**
 * @param {string} text
 * @param {() => void} action
 */
export function button(text, action) {
  const element = make("button", "", text);
  element.title = text;
  element.addEventListener("click", action);
  return element;
}

/**
 * @param {EventTarget} target
 * @param {Record<string, () => void>} actions by key
 */
export function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    if (!(event instanceof KeyboardEvent) || event.ctrlKey || event.metaKey || event.altKey) return;
    const typing = event.target !== target && event.target instanceof Element &&
      event.target.matches("input, select");
    if (typing || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    actions[event.key]();
  });
}

/**
 * @param {HTMLElement} element
 * @param {number} left as a fraction of its parent's width
 * @param {number} width likewise
 */
export function span(element, left, width) {
  element.style.left = `${100 * left}%`;
  element.style.width = `${100 * width}%`;
  return element;
}

const WITH_COMMAS = new Intl.NumberFormat("en-US");

/** @param {number} count */
export function commas(count) {
  return WITH_COMMAS.format(count);
}

/** @param {number} nanoseconds */
export function duration(nanoseconds) {
  if (nanoseconds >= 1e9) return `${(nanoseconds / 1e9).toFixed(3)} s`;
  if (nanoseconds >= 1e6) return `${(nanoseconds / 1e6).toFixed(1)} ms`;
  return `${(nanoseconds / 1e3).toFixed(1)} µs`;
}
