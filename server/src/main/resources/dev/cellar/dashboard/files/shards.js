// The cluster's status: its warnings, and a grid with a row for each shard and a column for each rack.

import { badge, h, literal, muted } from "./dom.js";
import { count, natural, rough, size, sum, tint } from "./format.js";

/** Beyond this many, racks are named on the nodes instead of having columns. */
const MOST_RACKS = 6;
/** Beyond this many, nodes keep their addresses for their tooltips. */
const ROOMY_NODES = 24;
const TONES = { suspect: "warn", draining: "warn", copying: "warn", dead: "bad" };

const rackOf = (node) => [node.zone, node.rack].filter(Boolean).join(" / ");

export function drawWarnings(warnings) {
  const item = ({ code, detail }) => h("li", {}, badge(code, "warn"), literal(detail));
  return h("ul", { class: "list" }, warnings.map(item));
}

export function drawTotals({ catalog, nodes, shards }) {
  return [
    count(nodes.length, "node"),
    count(shards.length, "shard"),
    count(sum(shards, (shard) => shard.partitions), "partition"),
    catalog.leader && size(sum(shards, (shard) => shard.bytes)),
  ].filter(Boolean).join(" · ");
}

/** Without the catalog's leader nobody hears the heartbeats, so silence means nothing. */
function drawNode(node, heard, namesRack) {
  const known = heard || node.state === "up";
  const state = !known ? "unknown" : node.state === "up" && node.copying ? "copying" : node.state;
  const spare = node.shard === null && node.role === "standby";
  const role = spare ? "spare" : !known && node.role === "follower" ? "voter" : node.role;
  const facts = [node.address, rackOf(node), node.engine, node.version];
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
  );
}

function drawHeading(shard, heard) {
  const figures = heard && shard.leader ? [size(shard.bytes), `${rough(shard.load)} op/s`] : [];
  return h(
    "th",
    { scope: "row" },
    h("b", { class: "swatch" }, shard.id),
    heard && !shard.leader && badge("no leader", "bad"),
    shard.draining && badge("draining", "warn"),
    h("div", { class: "muted" }, count(shard.partitions, "partition")),
    h("div", { class: "muted" }, figures.join(" · ")),
  );
}

export function drawShards([catalog, shards, nodes]) {
  const heard = catalog.leader !== null;
  const racks = [...new Set(nodes.map(rackOf))].sort(natural);
  const byRack = racks.length <= MOST_RACKS;
  const columns = byRack ? racks : [null];
  const cells = (shard) =>
    columns.map((rack) => {
      const here = nodes.filter((it) => it.shard === shard && (!byRack || rackOf(it) === rack));
      here.sort((a, b) => natural(rackOf(a), rackOf(b)));
      return h("td", {}, h("div", { class: "nodes" }, here.map((it) => drawNode(it, heard, !byRack))));
    });
  // In a long list, what needs a look must not be scrolled out of sight.
  const troubled = new Set(nodes.filter((it) => it.state !== "up").map((it) => it.shard));
  const rank = (shard) => (nodes.length > ROOMY_NODES && (troubled.has(shard.id) || !shard.leader) ? 0 : 1);
  const label = (rack) => (rack ? `Rack ${rack}` : columns.length > 1 ? "No rack" : "Nodes");
  return [
    h(
      "table",
      { class: nodes.length > ROOMY_NODES ? "grid dense" : "grid" },
      h("thead", {}, h("tr", {}, h("th", {}, "Shard"), columns.map((it) => h("th", {}, label(it))))),
      h(
        "tbody",
        {},
        shards
          .toSorted((a, b) => rank(a) - rank(b))
          .map((it) => h("tr", tint(it.id), drawHeading(it, heard), cells(it.id))),
        nodes.some((node) => node.shard === null) &&
          h("tr", {}, h("th", { scope: "row" }, muted("In no shard")), cells(null)),
      ),
    ),
    h(
      "p",
      { class: "note" },
      "◆ votes in the catalog, which ",
      heard ? `is led by ${catalog.leader}` : "has no leader",
    ),
  ];
}
