// Stored bodies, with every token as it was written.

import { h, note } from "./dom.js";
import { count } from "./format.js";
import { layOut } from "./json.js";
import { clip, literal } from "./text.js";

const PREVIEW_CHARACTERS = 200;
const SHOWN_CHARACTERS = 20_000;

/**
 * The start of a body, on one line.
 * @param {string} body
 */
export function preview(body) {
  const start = clip(body, PREVIEW_CHARACTERS).replace(/[\r\n\t]+/g, " ");
  return h("code", { class: "preview" }, literal(start), body.length > PREVIEW_CHARACTERS && "…");
}

/** @param {string} body */
function download(body) {
  const href = URL.createObjectURL(new Blob([body], { type: "application/json" }));
  h("a", { href, download: "body.json" }).click();
  URL.revokeObjectURL(href);
}

/**
 * A body, indented.
 * @param {string} body
 */
export function drawBody(body) {
  const pieces = [];
  let room = SHOWN_CHARACTERS;
  for (const [text, kind] of layOut(body)) {
    const shown = clip(text, room);
    pieces.push(kind ? h("span", { class: kind }, literal(shown)) : shown);
    room -= text.length;
    if (room < 0) break;
  }
  return [
    h("pre", {}, pieces),
    note(
      room < 0 && `This is only the start of ${count(body.length, "character")}. `,
      h("button", { type: "button", class: "quiet", onclick: () => download(body) }, "Download"),
    ),
  ];
}
