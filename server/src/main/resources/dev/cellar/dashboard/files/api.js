// Calls to the node that served the page.

import { accept, signOut, token } from "./session.js";

const PATIENCE_MILLIS = 12_000;

/** @typedef {"unreachable" | "busy" | "forbidden" | "refused"} Kind */
/** @typedef {Record<string, string | number | null | undefined>} Query */
/** @typedef {(text: string) => any} Parse */

/** @type {Record<number, Kind>} */
const KINDS = { 403: "forbidden", 429: "busy", 502: "busy", 503: "busy", 504: "busy" };

class Failure extends Error {
  /** @param {Kind} kind @param {string} message */
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

/** @type {(kind: Kind, error: unknown) => boolean} */
export const isA = (kind, error) => error instanceof Failure && error.kind === kind;

/**
 * Whether the same call may work later.
 * @param {unknown} error
 */
export const mayPass = (error) => isA("unreachable", error) || isA("busy", error);

/** @type {(url: string, bearer: string | null, body?: string) => Promise<{ status: number, text: string }>} */
async function send(url, bearer, body) {
  const headers = new Headers(body ? { "Content-Type": "application/json" } : {});
  if (bearer) headers.set("Authorization", `Bearer ${bearer}`);
  try {
    const signal = AbortSignal.timeout(PATIENCE_MILLIS);
    const method = body ? "POST" : "GET";
    const response = await fetch(url, { method, headers, body, signal, cache: "no-store" });
    return { status: response.status, text: await response.text() };
  } catch {
    throw new Failure("unreachable", "This node does not answer.");
  }
}

/**
 * The node's own words, unchanged, since they may begin with a user's name for something.
 * @param {{ status: number, text: string }} answer
 */
function detail({ status, text }) {
  const plain = `The answer was HTTP ${status}.`; // From a proxy.
  try {
    return String(JSON.parse(text).detail ?? plain);
  } catch {
    return plain;
  }
}

/** @type {(path: string[], query: Query, body?: string) => Promise<string>} */
async function call(path, query, body) {
  const given = Object.entries(query).flatMap(([name, value]) =>
    value == null ? [] : [[name, `${value}`]],
  );
  const bearer = token();
  const answer = await send(
    `v1/${path.map(encodeURIComponent).join("/")}?${new URLSearchParams(given)}`,
    bearer,
    body,
  );
  if (bearer === token()) {
    if (answer.status === 401) signOut(bearer && detail(answer));
    else accept();
  }
  if (answer.status === 200) return answer.text;
  const kind = KINDS[answer.status] ?? "refused";
  throw new Failure(kind, (kind === "busy" ? "Not available just now: " : "") + detail(answer));
}

/**
 * GETs a path under /v1. Keys go in the query: in a path, browsers resolve "." and "..".
 * @type {(path: string[], query?: Query, parse?: Parse) => Promise<any>}
 */
export const get = async (path, query = {}, parse = JSON.parse) => parse(await call(path, query));

/**
 * POSTs a question. The dashboard changes nothing.
 * @type {(path: string[], body: string, parse?: Parse) => Promise<any>}
 */
export const ask = async (path, body, parse = JSON.parse) => parse(await call(path, {}, body));

/** @param {number} millis */
export const pause = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

/**
 * Loads again and again, one call at a time, while the tab shows and until the signal aborts. It
 * gives up on what the token may not see, unless it outlasts refusal.
 *
 * @template T
 * @param {AbortSignal} signal
 * @param {{ millis: number, outlastsRefusal?: boolean, load: () => Promise<T>,
 *   show: (value: T) => void, fail: (error: unknown) => void }} job
 */
export async function poll(signal, { millis, outlastsRefusal, load, show, fail }) {
  let refused = false;
  for (let first = true; !signal.aborted && !refused; first = false) {
    if (first || !document.hidden) {
      await load().then(
        (value) => signal.aborted || show(value),
        (error) => {
          refused = !outlastsRefusal && isA("forbidden", error);
          if (!signal.aborted) fail(error);
        },
      );
    }
    await pause(millis);
  }
}
