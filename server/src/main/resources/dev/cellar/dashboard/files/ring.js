// The ring's panel, and the choice of its datastore.

import { datastores, get, poll } from "./api.js";
import { empty, h, panel, put } from "./dom.js";
import { drawNodeRing, drawShardRing } from "./wedges.js";

/** It outlasts a visit to another view. */
let chosen = null;

function drawRing(map) {
  if (map === null) return empty("There is no datastore yet. Make one with cellar create NAME.");
  return map.nodes ? drawNodeRing(map) : drawShardRing(map);
}

/** Only a leaderless datastore has no partitions in shards. */
async function fetchRing(name) {
  const map = await get(["datastores", name, "partitions"]);
  return map.partitions.length > 0 ? map : get(["datastores", name, "ring"]);
}

export function ringPanel(signal) {
  const choice = h("select", { "aria-label": "Datastore", hidden: "" });
  const card = panel("ring", "Ring", choice);
  let listed = "";

  async function load() {
    for (let name = chosen; name !== null; name = chosen) {
      const map = await fetchRing(name);
      if (name === chosen) return map;
    }
    return null;
  }
  const show = (map) => card.show(map, drawRing);
  const refresh = () => load().then(show, card.fail);

  function offer(all) {
    const names = all.map((it) => it.name);
    if (!names.includes(chosen)) chosen = all.toSorted((a, b) => b.bytes - a.bytes)[0]?.name ?? null;
    if (listed !== names.join()) {
      listed = names.join();
      put(choice, names.map((name) => h("option", {}, name)));
      choice.value = chosen;
      choice.hidden = names.length === 0;
    }
  }
  // The list needs the catalog's leader. A ring that is chosen already does not.
  async function loadAll() {
    await datastores().then(offer, (error) => chosen ?? Promise.reject(error));
    return load();
  }

  choice.addEventListener("change", () => {
    chosen = choice.value;
    refresh();
  });
  poll(signal, 3000, loadAll, show, card.fail);
  return card.element;
}
