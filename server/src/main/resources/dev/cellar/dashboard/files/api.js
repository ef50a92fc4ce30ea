// Calls to the node that served the page, and the token that they may need.

const PATIENCE_MILLIS = 12_000;
const TOKEN = "cellar-token";
const byId = (id) => document.getElementById(id);
let asking = null;

/** Shows the prompt, once however many calls wait for it. */
export function askForToken(reason) {
  asking ??= new Promise((resolve) => {
    const dialog = byId("token-dialog");
    byId("token-problem").textContent = reason ?? "";
    byId("token-problem").hidden = !reason;
    dialog.querySelector("form").onsubmit = () =>
      sessionStorage.setItem(TOKEN, byId("token").value.trim());
    dialog.onclose = () => {
      byId("token").value = "";
      asking = null;
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

async function send(url, token) {
  try {
    const response = await fetch(url, {
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      cache: "no-store",
      signal: AbortSignal.timeout(PATIENCE_MILLIS),
    });
    return { status: response.status, text: await response.text() };
  } catch {
    throw Object.assign(new Error("This node does not answer."), { unreachable: true });
  }
}

function detail({ status, text }) {
  try {
    return JSON.parse(text).detail.replace(/^./, (first) => first.toUpperCase());
  } catch {
    return `The answer was HTTP ${status}.`; // From a proxy.
  }
}

/** GETs a path under /v1. Keys go in the query: in a path, browsers resolve "." and "..". */
export async function get(path, query = {}, parse = JSON.parse) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const url = `v1/${path.map(encodeURIComponent).join("/")}?${new URLSearchParams(given)}`;
  for (;;) {
    await asking;
    const token = sessionStorage.getItem(TOKEN);
    byId("change-token").hidden = !token;
    const answer = await send(url, token);
    if (answer.status === 200) return parse(answer.text);
    if (answer.status === 503) throw new Error(`Not available just now. ${detail(answer)}`);
    if (answer.status !== 401) throw new Error(detail(answer));
    if (token === sessionStorage.getItem(TOKEN)) await askForToken(token && detail(answer));
  }
}

export async function datastores() {
  const all = [];
  let after = null;
  do {
    const page = await get(["datastores"], { limit: 1000, after });
    all.push(...page.datastores);
    after = page.next;
  } while (after);
  return all;
}

/** Loads again and again, one call at a time, while the tab shows and until the signal aborts. */
export async function poll(signal, millis, load, show, fail) {
  for (let first = true; !signal.aborted; first = false) {
    if (first || !document.hidden) {
      await load().then(
        (value) => signal.aborted || show(value),
        (error) => signal.aborted || fail(error),
      );
    }
    await new Promise((resolve) => setTimeout(resolve, millis));
  }
}
