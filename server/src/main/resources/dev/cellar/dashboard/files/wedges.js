// A datastore's partitions around its key space, as wedges in the colours of those who hold them.

import { badge, h, put, svg } from "./dom.js";
import { count, natural, rough, size, sum, tint, totalBytes } from "./format.js";

const [INNER, SHORTEST, OUTER] = [50, 56, 98];
/** In turns. It keeps the partition of one pinned key in sight. */
const NARROWEST = 0.002;

/**
 * Where a hashed token lies, from 0 to 1.
 * @param {string | null} hex
 */
const fraction = (hex) =>
  hex === null ? 1 : parseInt(hex.padEnd(12, "0").slice(0, 12), 16) / 2 ** 48;

/**
 * Each partition's first and last angle, in turns. Only hashes give keys a measure.
 * @param {{ partitioning: string, partitions: TokenRange[] }} map
 */
function angles({ partitioning, partitions }) {
  const widths = partitions.map(({ from, to }) =>
    partitioning === "hash" ? Math.max(NARROWEST, fraction(to) - fraction(from)) : 1,
  );
  const total = sum(widths);
  let turned = 0;
  return widths.map((width) => {
    const from = turned;
    turned += width / total;
    return [from, turned];
  });
}

/** @type {(span: number[], inner: number, outer: number) => string} */
function wedge([from, to], inner, outer) {
  const gap = Math.min(0.0016, (to - from) / 10);
  const [a, b] = [from + gap, to - gap];
  /** @type {(turn: number, radius: number) => string[]} */
  const at = (turn, radius) =>
    [Math.sin(turn * 2 * Math.PI), -Math.cos(turn * 2 * Math.PI)].map((it) =>
      (radius * it).toFixed(2),
    );
  /** @type {(radius: number, sweep: number) => string} */
  const arc = (radius, sweep) => `A${radius},${radius} 0 ${b - a > 0.5 ? 1 : 0} ${sweep}`;
  return `M${at(a, outer)} ${arc(outer, 1)} ${at(b, outer)} L${at(b, inner)} ${arc(inner, 0)} ${at(a, inner)}Z`;
}

/** @param {Partition[]} partitions */
const weigh = (partitions) => size(totalBytes(partitions));

/** @param {Partition} partition */
function describe(partition) {
  const { id, shard, load, movingTo, pinnedTo } = partition;
  return [
    weigh([partition]),
    `partition ${id}`,
    movingTo ? `${shard} → ${movingTo}` : `${pinnedTo === shard ? "pinned to" : "on"} ${shard}`,
    load !== null && `${rough(load)} op/s`,
  ];
}

/**
 * Pointing at a wedge tells its story in the centre, and pointing at an owner fades the others.
 *
 * @param {object} ring
 * @param {{ owner: string, shape: string, moving: boolean, story: Child[] }[]} ring.wedges
 * @param {string[]} ring.summary
 * @param {(owner: string) => Child} ring.share
 * @param {string} ring.note
 */
function draw({ wedges, summary, share, note }) {
  const centre = h("div", { class: "centre" });
  /** @param {Child[]} lines */
  const say = ([first, ...rest]) =>
    put(
      centre,
      h("b", {}, first),
      rest.map((line) => line && h("span", {}, line)),
    );
  const paths = wedges.map(({ owner, shape, moving, story }) =>
    svg("path", {
      ...tint(owner),
      class: moving && "moving",
      d: shape,
      onpointerenter: () => say(story),
      onpointerleave: () => say(summary),
    }),
  );
  /** @param {string | null} owner */
  function light(owner) {
    for (const [i, path] of paths.entries())
      path.classList.toggle("faded", !!owner && wedges[i].owner !== owner);
  }
  /** @param {string} owner */
  const entry = (owner) =>
    h(
      "li",
      { ...tint(owner), onpointerenter: () => light(owner), onpointerleave: () => light(null) },
      h("b", { class: "swatch" }, owner),
      h("span", { class: "muted" }, share(owner)),
    );
  const picture = { viewBox: "-100 -100 200 200", role: "img", "aria-label": summary.join(", ") };
  say(summary);
  return [
    h("div", { class: "ring" }, svg("svg", picture, paths), centre),
    h(
      "div",
      { class: "ring-legend" },
      h("ul", {}, [...new Set(wedges.map((it) => it.owner))].sort(natural).map(entry)),
      h(
        "p",
        { class: "note" },
        note,
        wedges.some((it) => it.moving) && " Outlined ones are moving.",
      ),
    ),
  ];
}

/**
 * A datastore in shards. A wedge's length is its partition's size.
 * @param {ShardRing} map
 */
export function drawShardRing(map) {
  const { partitions } = map;
  const largest = Math.max(0, ...partitions.map((it) => it.bytes ?? 0));
  /** @param {Partition} it */
  const reach = (it) => SHORTEST + ((OUTER - SHORTEST) * (it.bytes ?? 0)) / Math.max(1, largest);
  const spans = angles(map);
  return draw({
    wedges: partitions.map((it, i) => ({
      owner: it.shard,
      shape: wedge(spans[i], INNER, reach(it)),
      moving: Boolean(it.movingTo),
      story: describe(it),
    })),
    summary: [weigh(partitions), count(partitions.length, "partition"), map.partitioning],
    share(shard) {
      const own = partitions.filter((it) => it.shard === shard);
      return `${own.length} · ${weigh(own)}`;
    },
    note:
      largest > 0 ? `A wedge is a partition, and its length its size, up to ${size(largest)}.` : "",
  });
}

/**
 * A leaderless datastore. Each partition has a band for each node that keeps it.
 * @param {NodeRing} ring
 */
export function drawNodeRing({ partitions, nodes, changing }) {
  const spans = angles({ partitioning: "hash", partitions });
  const band = (OUTER - INNER) / Math.max(...partitions.map((it) => it.replicas.length));
  return draw({
    wedges: partitions.flatMap(({ id, replicas, next }, i) =>
      replicas.map((owner, place) => ({
        owner,
        shape: wedge(spans[i], INNER + place * band, INNER + (place + 1) * band - 1),
        moving: changing && !next.includes(owner),
        story: [owner, `partition ${id}`, `on ${replicas.join(", ")}`],
      })),
    ),
    summary: ["leaderless", count(partitions.length, "partition")],
    share: (id) => [
      `${partitions.filter((it) => it.replicas.includes(id)).length} `,
      nodes.some((node) => node.id === id && !node.alive) && badge("silent", "warn"),
    ],
    note: "A band is one node's copy of a partition.",
  });
}
