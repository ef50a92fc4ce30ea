// Lists that come in pages. One page is held at a time, however far the reader goes.

import { mayPass, pause } from "./api.js";
import { empty, h, muted, put, redraw } from "./dom.js";
import { whole } from "./format.js";
import { problem } from "./panel.js";

/** Pages may be empty although more follow. This many are skipped before the reader is asked. */
const MOST_EMPTY_PAGES = 20;
/** How far back Previous reaches, in characters of cursors. */
const TRAIL_CHARACTERS = 1 << 20;
const RETRY_MILLIS = 2000;

/**
 * A page's number, and the cursors of the pages up to it. The browser's history keeps it, so Back
 * and a reload return to the same page.
 *
 * @typedef {{ number: number, trail: string[] }} Bookmark
 */

/** @type {Bookmark} */
const FIRST = { number: 1, trail: [] };

/** @type {(mark: Bookmark, cursor: string) => Bookmark} */
function following({ number, trail }, cursor) {
  let room = TRAIL_CHARACTERS - cursor.length;
  const forgotten = trail.findLastIndex((it) => {
    room -= it.length;
    return room < 0;
  });
  return { number: number + 1, trail: [...trail.slice(forgotten + 1), cursor] };
}

/** @type {(mark: Bookmark) => Bookmark | null} */
function preceding({ number, trail }) {
  if (number === 2) return FIRST;
  return trail.length > 1 ? { number: number - 1, trail: trail.slice(0, -1) } : null;
}

/**
 * Buttons that outlast the pages, and are never `disabled`, so the keyboard's focus stays.
 * @param {(mark: Bookmark) => void} open
 */
function pager(open) {
  /** @type {(Bookmark | null)[]} */
  let targets = [];
  const buttons = ["First", "Previous", "Next"].map((text, i) =>
    h("button", { type: "button", onclick: () => targets[i] && open(targets[i]) }, text),
  );
  const label = h("span", { role: "status" });
  const element = h("div", { class: "pager", hidden: "" }, buttons, label);
  return {
    element,
    /** @type {(mark: Bookmark, next: string | null, loading: boolean) => void} */
    show(mark, next, loading) {
      targets = [
        mark.number > 1 ? FIRST : null,
        preceding(mark),
        next === null ? null : following(mark, next),
      ];
      for (const [i, button] of buttons.entries()) button.ariaDisabled = `${!targets[i]}`;
      put(label, `Page ${whole(mark.number)}`, loading && muted(" · Loading…"));
      if (targets.some(Boolean)) element.hidden = false;
    },
  };
}

/**
 * @template Item
 * @param {AbortSignal} signal
 * @param {object} listing
 * @param {(after: string | null) => Promise<{ items: Item[], next: string | null }>} listing.load
 * @param {(items: Item[]) => Child} listing.draw
 * @param {string} listing.nothing what to say if the whole list is empty
 */
export function paged(signal, { load, draw, nothing }) {
  const content = h("div", { class: "page" }, empty("Loading…"));
  const buttons = pager(turn);
  let opening = new AbortController();

  /** @type {(after: string | null, wanted: AbortSignal) => ReturnType<typeof load>} */
  async function loadSome(after, wanted) {
    let page = await load(after);
    for (let i = 0; i < MOST_EMPTY_PAGES && !wanted.aborted; i++) {
      if (page.items.length > 0 || page.next === null) break;
      page = await load(page.next);
    }
    return page;
  }

  /** @param {Bookmark} mark */
  async function open(mark) {
    opening.abort();
    opening = new AbortController();
    const wanted = AbortSignal.any([signal, opening.signal]);
    /** @type {(next: string | null, ...children: Child[]) => void} */
    function settle(next, ...children) {
      if (wanted.aborted) return;
      buttons.show(mark, next, false);
      content.ariaBusy = "false";
      redraw(content, children);
    }

    buttons.show(mark, null, true);
    content.ariaBusy = "true";
    while (!wanted.aborted) {
      try {
        const { items, next } = await loadSome(mark.trail.at(-1) ?? null, wanted);
        const end = mark.number > 1 ? "There is no more." : nothing;
        settle(
          next,
          items.length > 0
            ? draw(items)
            : empty(next ? "Nothing so far, but there is more to read." : end),
        );
        return;
      } catch (error) {
        settle(null, problem(error), mayPass(error) && empty("Trying again…"));
        if (!mayPass(error)) return;
        await pause(RETRY_MILLIS);
      }
    }
  }

  /** @param {Bookmark} mark */
  function turn(mark) {
    history.replaceState(mark, "");
    scrollTo(0, 0);
    open(mark);
  }

  open(history.state ?? FIRST);
  return [buttons.element, content];
}
