// Shows the view that the address names, and feeds it and the header with the cluster's status.

import { get, poll } from "./api.js";
import { dataView } from "./data.js";
import { deadLettersView } from "./dead.js";
import { byId, put, redraw } from "./dom.js";
import { clearHeader, showFailure, showStatus, showTab } from "./header.js";
import { overview } from "./overview.js";
import { onVisit } from "./places.js";
import { runSessions } from "./session.js";

const STATUS_MILLIS = 2000;

/** @type {(at: Place, signal: AbortSignal) => View} */
function build(at, signal) {
  if (at.view === "data") return dataView(at, signal);
  return at.view === "dead" ? deadLettersView(at, signal) : overview(signal);
}

/**
 * Everything that one token is shown lives in here, and goes when its session ends.
 * @param {AbortSignal} session
 */
function start(session) {
  const main = byId("view");
  let leaving = new AbortController();
  /** @type {{ name: string, view: View } | null} */
  let current = null;
  /**
   * Gives a view the latest status, or the failure to get it.
   * @type {(view: View) => void}
   */
  let inform = () => {};

  onVisit(session, (at) => {
    showTab(at.view === "data" ? "data" : "overview");
    if (current?.view.visit && current.name === at.view) {
      current.view.visit(at);
      return;
    }
    leaving.abort();
    leaving = new AbortController();
    current = { name: at.view, view: build(at, AbortSignal.any([session, leaving.signal])) };
    redraw(main, current.view.element);
    inform(current.view);
  });
  poll(session, {
    millis: STATUS_MILLIS,
    // Even refused, it tells when the node goes or the token is revoked.
    outlastsRefusal: true,
    load: () => get(["cluster"]),
    /** @param {Status} status */
    show(status) {
      showStatus(status);
      inform = (view) => view.show?.(status);
      if (current) inform(current.view);
    },
    fail(error) {
      showFailure(error);
      inform = (view) => view.fail?.(error);
      if (current) inform(current.view);
    },
  });
  session.addEventListener("abort", () => {
    put(main);
    clearHeader();
  });
}

runSessions(start);
