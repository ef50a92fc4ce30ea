// Builds the page. Strings only ever become text nodes, so users' data cannot become markup.

const CONTROLS = "a[href], button, input, select";

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element @param {Attributes} attributes @param {Child} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (name.startsWith("--")) element.style.setProperty(name, `${value}`);
    else element.setAttribute(name, `${value}`);
  }
  put(element, children);
  return element;
}

/** @type {(element: Element, child: Child) => void} */
function append(element, child) {
  if (Array.isArray(child)) for (const it of child) append(element, it);
  else if (child) element.append(child);
}

/**
 * Replaces an element's children.
 * @type {(element: Element, ...children: Child[]) => void}
 */
export function put(element, ...children) {
  element.replaceChildren();
  append(element, children);
}

/**
 * What makes a control the same one in two drawings.
 * @param {Element} control
 */
const identity = (control) =>
  `${control.tagName} ${control.getAttribute("href") ?? control.getAttribute("name") ?? control.textContent}`;

/**
 * The same as `put`, but the keyboard's focus stays on its control, or else in the element.
 * @type {(element: HTMLElement, ...children: Child[]) => void}
 */
export function redraw(element, ...children) {
  const focused = document.activeElement;
  const inside = focused !== null && focused !== element && element.contains(focused);
  const { scrollTop } = element;
  put(element, children);
  element.scrollTop = scrollTop;
  if (!inside) return;
  const twin = [...element.querySelectorAll(CONTROLS)].find(
    (it) => identity(it) === identity(focused),
  );
  if (twin instanceof HTMLElement) {
    twin.focus({ preventScroll: true });
    return;
  }
  element.tabIndex = -1;
  element.addEventListener("blur", () => element.removeAttribute("tabindex"), { once: true });
  element.focus({ preventScroll: true });
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @type {(tag: keyof SVGElementTagNameMap, attributes: Attributes, ...children: Child[]) => SVGElement} */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * An element of index.html.
 * @param {string} id
 */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {...Child} text */
export const muted = (...text) => h("span", { class: "muted" }, text);

/** @param {...Child} text */
export const empty = (...text) => h("p", { class: "empty" }, text);

/** @param {...Child} text */
export const note = (...text) => h("p", { class: "note" }, text);

/** @param {...Child} text */
export const code = (...text) => h("code", {}, text);

/** @param {...Child} items */
export const list = (...items) => h("ul", { class: "list" }, items);

/** @param {string} text */
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

/**
 * A heading that ends in "#" marks a column of numbers. Narrow screens label each cell instead.
 * @type {(headings: string[], rows: Child[][]) => HTMLElement}
 */
export function table(headings, rows) {
  const columns = headings.map((it) => ({
    class: it.endsWith("#") && "number",
    "data-label": it.replace("#", ""),
  }));
  return h(
    "table",
    { class: "records" },
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        columns.map((it) => h("th", it, it["data-label"])),
      ),
    ),
    h(
      "tbody",
      {},
      rows.map((cells) =>
        h(
          "tr",
          {},
          cells.map((it, i) => h("td", columns[i], it)),
        ),
      ),
    ),
  );
}
