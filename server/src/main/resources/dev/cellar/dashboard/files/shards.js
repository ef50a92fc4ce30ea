// The cluster's nodes, in a grid with a row for each shard and a column for each rack.

import { badge, h, muted, note } from "./dom.js";
import {
  count,
  countdown,
  duration,
  natural,
  rough,
  size,
  sum,
  tint,
  totalBytes,
} from "./format.js";

/** Beyond this many, racks are named on the nodes instead of having columns. */
const MOST_RACKS = 6;
/** Beyond this many, nodes keep their addresses for their tooltips. */
const ROOMY_NODES = 24;
/** @type {Record<string, string>} */
const TONES = { suspect: "bad", draining: "warn", copying: "warn", dead: "worst" };

/** @typedef {Pick<Status, "catalog" | "shards" | "nodes">} Fleet */

/** @param {ClusterNode} node */
const rackOf = (node) => [node.zone, node.rack].filter(Boolean).join(" / ");

/** @param {Fleet} fleet */
export function drawTotals({ nodes, shards }) {
  return [
    count(nodes.length, "node"),
    count(shards.length, "shard"),
    count(sum(shards.map((it) => it.partitions)), "partition"),
    size(totalBytes(shards)),
  ].join(" · ");
}

/** @param {ClusterNode} node */
function drawAbsence({ silentSeconds, replaceInSeconds }) {
  if (replaceInSeconds != null) return `replaced in ${countdown(replaceInSeconds)}`;
  return silentSeconds ? `silent for ${duration(silentSeconds)}` : null;
}

/**
 * Without the catalog's leader nobody hears the heartbeats, so silence means nothing.
 * @type {(node: ClusterNode, heard: boolean, namesRack: boolean) => Child}
 */
function drawNode(node, heard, namesRack) {
  const known = heard || node.state === "up";
  const state = !known ? "unknown" : node.state === "up" && node.copying ? "copying" : node.state;
  const spare = node.shard === null && node.role === "standby";
  const role = spare ? "spare" : !known && node.role === "follower" ? "voter" : node.role;
  const facts = [node.address, rackOf(node), node.engine, node.version];
  const absence = drawAbsence(node);
  return h(
    "div",
    { class: `node ${role} ${state}`, title: facts.filter(Boolean).join(" · ") },
    h(
      "div",
      {},
      role !== "gateway" && h("b", {}, node.id),
      h("span", { class: "role" }, role),
      node.catalog && h("span", { class: "catalog", title: "Votes in the catalog" }, "◆"),
      state !== "up" && badge(state, TONES[state]),
    ),
    h("div", { class: "address" }, node.address),
    namesRack && h("div", { class: "rack" }, rackOf(node)),
    absence && h("div", { class: "absence" }, absence),
  );
}

/** @type {(shard: Shard, heard: boolean) => Child} */
function drawHeading(shard, heard) {
  const load = heard && shard.leader && ` · ${rough(shard.load)} op/s`;
  return h(
    "th",
    { scope: "row" },
    h("b", { class: "swatch" }, shard.id),
    heard && !shard.leader && badge("no leader", "bad"),
    shard.draining && badge("draining", "warn"),
    h("div", { class: "muted" }, count(shard.partitions, "partition")),
    h("div", { class: "muted" }, size(shard.bytes), load),
  );
}

/**
 * How to add a node, for a cluster that has only its first.
 * @param {ClusterNode} first
 */
function drawJoining({ address }) {
  const local = /^(127\.|localhost:|\[::1])/.test(address);
  const port = Number(address.slice(address.lastIndexOf(":") + 1));
  // A node takes two ports.
  const listen = local ? address.replace(/\d+$/, `${port + 2}`) : `HOST:${port}`;
  const secured = location.protocol === "https:" ? " --credentials FOLDER" : "";
  const command = `cellar serve --data node2 --listen ${listen} --join ${address}${secured}`;
  return h(
    "div",
    { id: "joining" },
    h("p", {}, "This node has the only copy of the data. With three, one can fail. To add one:"),
    h("code", { class: "command" }, command),
  );
}

/** @param {Fleet} fleet */
export function drawShards({ catalog, shards, nodes }) {
  const heard = catalog.leader !== null;
  const dense = nodes.length > ROOMY_NODES;
  const racks = [...new Set(nodes.map(rackOf))].sort(natural);
  const byRack = racks.length <= MOST_RACKS;
  const columns = byRack ? racks : [null];
  /** @param {string | null} rack */
  const label = (rack) => (rack ? `Rack ${rack}` : columns.length > 1 ? "No rack" : "Nodes");
  /** @param {string | null} shard */
  const cells = (shard) =>
    columns.map((rack) => {
      const here = nodes.filter((it) => it.shard === shard && (!byRack || rackOf(it) === rack));
      here.sort((a, b) => natural(rackOf(a), rackOf(b)));
      const drawn = h(
        "div",
        { class: "nodes" },
        here.map((it) => drawNode(it, heard, !byRack)),
      );
      return h("td", { "data-label": columns.length > 1 && label(rack) }, drawn);
    });
  // In a long list, what needs a look must not be scrolled out of sight.
  const troubled = new Set(nodes.filter((it) => it.state !== "up").map((it) => it.shard));
  /** @param {Shard} shard */
  const rank = (shard) => (!dense || !shard.leader ? 0 : troubled.has(shard.id) ? 1 : 2);
  const rows = shards
    .toSorted((a, b) => rank(a) - rank(b))
    .map((it) => h("tr", tint(it.id), drawHeading(it, heard), cells(it.id)));
  if (nodes.some((node) => node.shard === null)) {
    rows.push(h("tr", {}, h("th", { scope: "row" }, muted("In no shard")), cells(null)));
  }
  return [
    h(
      "table",
      { class: dense ? "grid dense" : "grid" },
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          h("th", {}, "Shard"),
          columns.map((it) => h("th", {}, label(it))),
        ),
      ),
      h("tbody", {}, rows),
    ),
    note("◆ votes in the catalog, which ", heard ? `is led by ${catalog.leader}` : "has no leader"),
    nodes.length === 1 && drawJoining(nodes[0]),
  ];
}
