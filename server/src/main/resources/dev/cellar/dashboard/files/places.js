// Where the reader is. The part of the address after "#" names a view and what it shows.

import { h } from "./dom.js";

/** @param {Place} place */
const address = (place) => `#${new URLSearchParams(place)}`;

/** @type {(place: Place, ...text: Child[]) => HTMLElement} */
export const link = (place, ...text) => h("a", { href: address(place) }, text);

/** Browsers ignore a move to where they are, but the reader expects to see the present. */
function revisit() {
  history.replaceState(null, "");
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/**
 * A form that leads to a place, with its filled fields as further parameters.
 * @type {(place: Place, attributes: Attributes, ...children: Child[]) => HTMLElement}
 */
export function form(place, attributes, ...children) {
  const element = h("form", attributes, children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    const filled = [...new FormData(element)].filter(([, value]) => value !== "");
    const target = address({
      ...place,
      ...Object.fromEntries(filled.map(([name, value]) => [name, `${value}`])),
    });
    if (target === location.hash) revisit();
    else location.hash = target;
  });
  return element;
}

/**
 * Calls back with the present place, and with each later one until the signal aborts.
 * @type {(signal: AbortSignal, visit: (at: Place) => void) => void}
 */
export function onVisit(signal, visit) {
  const arrive = () => visit(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
  /** @param {MouseEvent} event */
  function clicked(event) {
    const anchor = event.target instanceof Element ? event.target.closest("a") : null;
    if (anchor?.href === location.href && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
      event.preventDefault();
      revisit();
    }
  }
  addEventListener("hashchange", arrive, { signal });
  addEventListener("click", clicked, { signal });
  arrive();
}
