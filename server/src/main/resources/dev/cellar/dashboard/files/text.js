// Users' keys and messages, shown as they were stored.

import { h } from "./dom.js";

/** Joiners and direction marks, which emoji and many scripts need for their spelling. */
const JOINER = String.raw`[\u061c\u180e\u200c-\u200f]`;
const JOINED = String.raw`[[\p{L}\p{M}\p{Extended_Pictographic}\p{Emoji_Modifier}]--[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}]]`;
/** The flag of a region, such as Scotland, is spelled with invisible tags. */
const FLAG = String.raw`\u{1f3f4}[\u{e0030}-\u{e007a}]{3,7}\u{e007f}`;
const INVISIBLE = String.raw`[\p{Cc}\p{Zl}\p{Zp}\ufff9-\ufffb[\p{Cf}&&\p{DI}]]`;
/** Only what its group captures is spelled out. */
const UNSEEN = new RegExp(
  `${FLAG}|(?<=${JOINED})${JOINER}|${JOINER}(?=${JOINED})|(${INVISIBLE})`,
  "gv",
);

const CHARACTERS = new Intl.Segmenter();

/**
 * The text, with the characters that would hide or reorder a part of it spelled out.
 * @param {string} text
 */
export function literal(text) {
  const pieces = [];
  let copied = 0;
  for (const { 1: unseen, index } of text.matchAll(UNSEEN)) {
    if (unseen === undefined) continue;
    const spelled = `\\u{${unseen.codePointAt(0)?.toString(16)}}`;
    pieces.push(text.slice(copied, index), h("span", { class: "unseen" }, spelled));
    copied = index + unseen.length;
  }
  return h("bdi", { class: "literal" }, pieces, text.slice(copied));
}

/**
 * The start of a text, up to a length but not into a character, such as a joined emoji.
 * @type {(text: string, length: number) => string}
 */
export function clip(text, length) {
  if (text.length <= length) return text;
  return text.slice(0, CHARACTERS.segment(text.slice(0, length + 2)).containing(length)?.index);
}
