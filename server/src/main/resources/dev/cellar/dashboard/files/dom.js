// Builds the page. Strings only ever become text nodes, so users' data cannot become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return put(element, children);
}

/** Replaces an element's children. Lists are flattened; null and false are left out. */
export function put(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child);
  }
  return element;
}

export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export const muted = (...text) => h("span", { class: "muted" }, text);
export const empty = (...text) => h("p", { class: "empty" }, text);
export const problem = (text) => h("p", { class: "problem" }, text);
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

/** A link to another view of the dashboard. */
export const place = (parameters) => `#${new URLSearchParams(parameters)}`;
export const link = (parameters, ...text) => h("a", { href: place(parameters) }, text);

/** A key or message of a user's, with the characters that do not show, or that steer, spelled out. */
export function literal(text) {
  const pieces = text
    .split(/([\p{Cc}\p{Cf}\p{Zl}\p{Zp}])/u)
    .map((piece, i) =>
      i % 2 ? h("span", { class: "unseen" }, `\\u{${piece.codePointAt(0).toString(16)}}`) : piece,
    );
  return h("bdi", { class: "literal" }, pieces);
}

/** A heading that ends in "#" marks a column of numbers. */
export function table(headings, rows) {
  const align = (i) => ({ class: headings[i].endsWith("#") && "number" });
  return h(
    "table",
    {},
    h("thead", {}, h("tr", {}, headings.map((name, i) => h("th", align(i), name.replace("#", ""))))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((it, i) => h("td", align(i), it))))),
  );
}

/** A titled card. It keeps its last content, dimmed, under an error. */
export function panel(id, title, ...tools) {
  const trouble = h("div");
  const body = h("div", { class: "body" }, empty("Loading…"));
  const heading = h("header", {}, h("h2", {}, title), tools);
  const element = h("section", { id, class: "panel" }, heading, trouble, body);
  let shown = null;
  return {
    element,
    /** Draws only what has changed, which spares the reader's selection and scrolling. */
    show(value, draw) {
      put(trouble);
      body.classList.remove("stale");
      const text = JSON.stringify(value);
      if (text === shown) return;
      shown = text;
      const scrolled = body.scrollTop;
      put(body, draw(value));
      body.scrollTop = scrolled;
    },
    fail(error) {
      if (shown === null) put(body);
      put(trouble, !error.unreachable && problem(error.message));
      body.classList.add("stale");
    },
  };
}
