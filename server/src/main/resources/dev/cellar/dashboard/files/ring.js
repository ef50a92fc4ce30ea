// The ring's panel, and the choice of its datastore.

import { get, poll } from "./api.js";
import { datastores, drawNoDatastore } from "./datastores.js";
import { h, put } from "./dom.js";
import { panel } from "./panel.js";
import { drawNodeRing, drawShardRing } from "./wedges.js";

const POLL_MILLIS = 3000;
/** The choice lasts as long as the session. */
const CHOSEN = "cellar-ring";

/**
 * Only a leaderless datastore has no partitions in shards.
 * @type {(name: string) => Promise<ShardRing | NodeRing>}
 */
async function fetchRing(name) {
  const map = await get(["datastores", name, "partitions"]);
  return map.partitions.length > 0 ? map : get(["datastores", name, "ring"]);
}

/** @param {AbortSignal} signal */
export function ringPanel(signal) {
  const choice = h("select", { "aria-label": "Datastore", hidden: "" });
  const card = panel("ring", "Ring", choice);
  let chosen = sessionStorage.getItem(CHOSEN);
  let listed = "";

  /** @param {import("./datastores.js").Datastores} value */
  function offer({ all, hidden }) {
    card.element.hidden = hidden;
    const names = all.map((it) => it.name);
    if (!names.some((name) => name === chosen)) {
      chosen = all.toSorted((a, b) => (b.bytes ?? 0) - (a.bytes ?? 0))[0]?.name ?? null;
    }
    if (listed !== names.join()) {
      listed = names.join();
      put(
        choice,
        names.map((name) => h("option", {}, name)),
      );
      choice.value = chosen ?? "";
      choice.hidden = names.length === 0;
    }
  }
  async function loadChosen() {
    for (let name = chosen; name !== null; name = chosen) {
      const map = await fetchRing(name);
      if (name === chosen) return map;
    }
    return null;
  }
  // The list needs the catalog's leader. A ring that is chosen already does not.
  async function load() {
    await datastores().then(offer, (error) => chosen ?? Promise.reject(error));
    return loadChosen();
  }
  /** @param {ShardRing | NodeRing | null} map */
  function draw(map) {
    if (map === null) return !card.element.hidden && drawNoDatastore(false);
    return "nodes" in map ? drawNodeRing(map) : drawShardRing(map);
  }
  /** @param {ShardRing | NodeRing | null} map */
  const show = (map) => card.show(map, draw);

  choice.addEventListener("change", () => {
    chosen = choice.value;
    sessionStorage.setItem(CHOSEN, chosen);
    loadChosen().then(show, card.fail);
  });
  poll(signal, { millis: POLL_MILLIS, load, show, fail: card.fail });
  return card.element;
}
