// The whole cluster's throughput and latency over the last minutes.

import { get, poll } from "./api.js";
import { h, note, put, svg } from "./dom.js";
import { clock, count, duration, rough } from "./format.js";
import { panel } from "./panel.js";

/**
 * The figures of one moment by name, and its time as `at`. A latency is null without requests.
 * @typedef {Record<string, any>} Point
 */
/** @typedef {{ series: Record<string, string>, format: (value: number) => string, least: number }} Kind */

const SPAN_SECONDS = 300;
/** The chart widens to the whole span as the cluster's history grows. */
const LEAST_SPAN_SECONDS = 60;
const POLL_MILLIS = 2000;
/** @type {Kind} */
const THROUGHPUT = {
  series: { reads: "Reads", writes: "Writes", failures: "Failures" },
  format: (value) => `${rough(value)}/s`,
  least: 10,
};
/** @type {Kind} */
const LATENCY = {
  series: { p50Millis: "Median", p99Millis: "99th percentile" },
  format: (value) => duration(value / 1000),
  least: 1,
};

/**
 * The least round number that is at or above a value, and has a round half.
 * @param {number} value
 */
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 3, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}

/**
 * The stretches of points that have a value.
 * @type {(points: Point[], name: string) => Point[][]}
 */
function runs(points, name) {
  /** @type {Point[][]} */
  const found = [[]];
  for (const point of points) {
    if (point[name] === null) found.push([]);
    else found[found.length - 1].push(point);
  }
  return found.filter((run) => run.length > 0);
}

/** @type {(points: Point[], kind: Kind, legend: HTMLElement) => Child} */
function drawChart(points, { series, format, least }, legend) {
  const names = Object.keys(series);
  const top = ceiling(Math.max(least, ...points.flatMap((it) => names.map((name) => it[name]))));
  const last = points[points.length - 1];
  const [start, end] = [points[0].at, last.at];
  /** @param {Point} point */
  const x = (point) => ((100 * (point.at - start)) / (end - start)).toFixed(2);
  /** @type {(run: Point[], name: string) => string[]} */
  const line = (run, name) =>
    run.map((it) => `${x(it)},${(100 - (100 * it[name]) / top).toFixed(2)}`);
  const cursor = svg("line", { class: "cursor", y1: 0, y2: 100, x1: 100, x2: 100 });

  /** @type {(point: Point, pointed: boolean) => void} */
  function read(point, pointed) {
    /** @param {string} name */
    const figure = (name) => (point[name] === null ? "–" : format(point[name]));
    put(
      legend,
      pointed && h("time", {}, clock(point.at)),
      names.map((name) =>
        h("span", { class: `key ${name}` }, series[name], h("b", {}, figure(name))),
      ),
    );
    for (const side of ["x1", "x2"]) cursor.setAttribute(side, x(point));
  }
  /** @param {Event} event */
  function follow(event) {
    if (!(event instanceof PointerEvent && event.currentTarget instanceof Element)) return;
    const box = event.currentTarget.getBoundingClientRect();
    const share = Math.min(1, Math.max(0, (event.clientX - box.left) / box.width));
    read(points[Math.round(share * (points.length - 1))], true);
  }

  read(last, false);
  return h(
    "div",
    { class: "chart" },
    h(
      "div",
      { class: "y-axis" },
      [top, top / 2, 0].map((value) => h("span", {}, format(value))),
    ),
    svg(
      "svg",
      {
        viewBox: "0 0 100 100",
        preserveAspectRatio: "none",
        onpointermove: follow,
        onpointerleave: () => read(last, false),
      },
      [0, 50, 100].map((y) => svg("line", { class: "rule", x1: 0, x2: 100, y1: y, y2: y })),
      names
        .filter((name) => points.some((point) => point[name] > 0))
        .map((name) =>
          runs(points, name).map((run) => [
            svg("path", {
              class: `area ${name}`,
              d: `M${x(run[0])},100 ${line(run, name).join(" ")} V100`,
            }),
            svg("path", { class: `line ${name}`, d: `M${line(run, name).join(" ")} h0` }),
          ]),
        ),
      cursor,
    ),
    h(
      "div",
      { class: "x-axis" },
      [start, (start + end) / 2, end].map((at) => h("span", {}, clock(at))),
    ),
  );
}

/**
 * Leaves out the quiet time before the first request.
 * @param {Point[]} points
 */
function trimmed(points) {
  const first = points.findIndex((point) => point.p50Millis !== null);
  const latest = points.findIndex(
    (it) => it.at >= points[points.length - 1].at - LEAST_SPAN_SECONDS * 1000,
  );
  return points.slice(first < 0 ? latest : Math.min(first, latest));
}

/** @param {AbortSignal} signal */
export function trafficPanels(signal) {
  const charts = [
    { id: "throughput", title: "Operations", kind: THROUGHPUT },
    { id: "latency", title: "Latency", kind: LATENCY },
  ].map(({ id, title, kind }) => {
    const legend = h("span", { class: "legend" });
    return { kind, legend, card: panel(id, title, legend) };
  });
  /** @type {Point[]} */
  let points = [];
  let loadedAt = -Infinity;

  // Asks only for what is new, with some overlap for nodes that answered late.
  async function load() {
    const startedAt = Date.now();
    const missed = Math.ceil((startedAt - loadedAt) / 1000) + 6;
    /** @type {Traffic} */
    const answer = await get(["traffic"], { seconds: Math.max(6, Math.min(SPAN_SECONDS, missed)) });
    const fresh = answer.points.map((point) => ({ ...point, at: Date.parse(point.time) }));
    const oldest = fresh[fresh.length - 1].at - SPAN_SECONDS * 1000;
    points = [...points.filter(({ at }) => at > oldest && at < fresh[0].at), ...fresh];
    loadedAt = startedAt;
    return { shown: trimmed(points), silent: answer.silentNodes };
  }
  /** @param {{ shown: Point[], silent: number }} value */
  function show(value) {
    for (const { card, kind, legend } of charts) {
      card.show(value, ({ shown, silent }) => [
        drawChart(shown, kind, legend),
        silent > 0 && note(`Without ${count(silent, "node")} that did not answer`),
      ]);
    }
  }

  /** @param {unknown} error */
  function fail(error) {
    for (const { card } of charts) card.fail(error);
  }

  poll(signal, { millis: POLL_MILLIS, load, show, fail });
  return charts.map(({ card }) => card.element);
}
