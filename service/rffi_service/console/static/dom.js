// Builds elements. Strings become text nodes, never markup.

const nodesOf = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** h("a.button", { href, onclick }, "text", child): the attributes may be left out, and so may any false child. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(children[0]?.constructor === Object ? children.shift() : {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodesOf(children));
  return element;
}

const scrollers = (parent) => [...parent.querySelectorAll(".scroll, .limited")];

/**
 * Replace an element's children. Keyboard focus moves to the new element with the same `data-key`,
 * and each table stays scrolled as it was.
 */
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  const places = scrollers(parent).map((box) => [box.scrollLeft, box.scrollTop]);
  parent.replaceChildren(...nodesOf(children));
  if (places.flat().some(Boolean)) scrollers(parent).forEach((box, at) => box.scrollTo(...(places[at] ?? [0, 0])));
  if (focused) parent.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  return parent;
}
