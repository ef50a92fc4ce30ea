// The reader's token. A session lasts from one prompt for it to the next.

import { byId } from "./dom.js";

const KEY = "cellar-token";
const dialog = /** @type {HTMLDialogElement} */ (byId("token-dialog"));
const field = /** @type {HTMLInputElement} */ (byId("token"));
let session = new AbortController();
let accepted = false;

export const token = () => sessionStorage.getItem(KEY);

/** Notes that the node took the token. */
export function accept() {
  accepted = true;
}

/**
 * Forgets the token and all that was shown with it, and asks for another.
 * @param {string | null} reason
 */
export function signOut(reason) {
  if (dialog.open) return;
  session.abort();
  sessionStorage.clear();
  // The address names data too. A link that has shown nothing yet is kept for after the prompt.
  if (accepted) history.replaceState(null, "", "#");
  accepted = false;
  byId("sign-out").hidden = true;
  byId("token-problem").textContent = reason;
  byId("token-problem").hidden = !reason;
  dialog.showModal();
}

/**
 * Starts a session now, and another after each prompt.
 * @param {(session: AbortSignal) => void} start
 */
export function runSessions(start) {
  function begin() {
    field.value = "";
    session = new AbortController();
    byId("sign-out").hidden = !token();
    start(session.signal);
  }
  byId("token-form").addEventListener("submit", () =>
    sessionStorage.setItem(KEY, field.value.trim()),
  );
  byId("sign-out").addEventListener("click", () => signOut(null));
  dialog.addEventListener("close", begin);
  begin();
}
