// Stored bodies stay text from the wire to the screen, since JSON.parse rounds numbers, drops
// repeated members and reorders others.

const PUNCTUATION = "{}[]:,";
const SPACE = " \t\r\n";

/**
 * Yields each token of a valid JSON text, and where it starts.
 * @param {string} text
 * @returns {Generator<[string, number]>}
 */
function* tokens(text) {
  for (let start = 0, end = 1; start < text.length; start = end++) {
    if (SPACE.includes(text[start])) continue;
    if (text[start] === '"') {
      while (end < text.length && text[end] !== '"') end += text[end] === "\\" ? 2 : 1;
      end++;
    } else if (!PUNCTUATION.includes(text[start])) {
      while (end < text.length && !(PUNCTUATION + SPACE).includes(text[end])) end++;
    }
    yield [text.slice(start, end), start];
  }
}

/** @param {string} token */
const opens = (token) => token === "{" || token === "[";
/** @param {string} token */
const closes = (token) => token === "}" || token === "]";

/**
 * Parses a page of cells or changes, leaving each one's `body` as its text.
 * @param {string} text
 */
export function parsePage(text) {
  const ITEM_DEPTH = 3;
  const pieces = [];
  let [depth, copied, previous, inBody] = [0, 0, "", false];
  for (const [token, at] of tokens(text)) {
    if (depth === ITEM_DEPTH && inBody && (token === "," || token === "}")) {
      pieces.push(JSON.stringify(text.slice(copied, at)));
      [copied, inBody] = [at, false];
    } else if (depth === ITEM_DEPTH && token === ":" && previous === '"body"') {
      pieces.push(text.slice(copied, at + 1));
      [copied, inBody] = [at + 1, true];
    }
    depth += Number(opens(token)) - Number(closes(token));
    previous = token;
  }
  return JSON.parse(pieces.join("") + text.slice(copied));
}

/**
 * Yields a body's tokens with their kinds, and between them the space that indents it.
 * @param {string} text
 * @returns {Generator<[string, string | null]>}
 */
export function* layOut(text) {
  const open = [];
  let previous = "";
  for (const [token] of tokens(text)) {
    if (closes(token)) open.pop();
    const startsLine = closes(token) ? !opens(previous) : opens(previous) || previous === ",";
    if (startsLine) yield [`\n${"  ".repeat(open.length)}`, null];
    if (previous === ":") yield [" ", null];
    if (PUNCTUATION.includes(token)) yield [token, null];
    else if (startsLine && open.at(-1) === "{") yield [token, "name"];
    else yield [token, token[0] === '"' ? "string" : "scalar"];
    if (opens(token)) open.push(token);
    previous = token;
  }
}
