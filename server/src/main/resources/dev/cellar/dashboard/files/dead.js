// The dead letters of one group or queue.

import { drawBody, paged, sheet } from "./cells.js";
import { badge, h, link, literal, muted } from "./dom.js";
import { count, moment } from "./format.js";

const LETTERS_A_PAGE = 10;

function origin(datastore, { key, row, column, version }) {
  if (!datastore) return key == null ? "A message without a key" : literal(key);
  const text = [literal(row), " › ", literal(column), `, version ${version}`];
  return link({ view: "data", datastore, row, column }, text);
}

function drawLetter(datastore, letter) {
  const { id, attempt, parked, error, deleted, body } = letter;
  return h(
    "article",
    {},
    h(
      "h3",
      {},
      origin(datastore, letter),
      deleted && badge("deleted", "bad"),
      muted(`parked ${moment(parked)} after ${count(attempt, "attempt")} · id `, h("code", {}, id)),
    ),
    error && h("p", { class: "problem" }, literal(error)),
    body !== undefined && drawBody(body),
  );
}

export function deadLettersView({ datastore = "", group = "", queue }) {
  return sheet(
    "dead",
    ["Dead letters", ...(queue ? [queue] : [datastore, group]).map(literal)],
    null,
    paged({
      path: queue ? ["queues", queue, "dead"] : ["datastores", datastore, "groups", group, "dead"],
      query: { limit: LETTERS_A_PAGE },
      field: "changes",
      draw: (letters) => letters.map((letter) => drawLetter(datastore, letter)),
      nothing: "There are no dead letters.",
    }),
  );
}
