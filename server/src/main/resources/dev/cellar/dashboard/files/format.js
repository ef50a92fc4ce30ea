// Numbers and times for people.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const ROUGH = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, notation: "compact" });
/** Red is left out, here and beyond this list, since it means trouble. */
const HUES = [215, 32, 160, 285, 190, 85, 320, 255];

/** @param {number} number */
export const whole = (number) => WHOLE.format(number);

/** @param {number} number */
export const rough = (number) => ROUGH.format(number);

/** @type {(number: number, noun: string) => string} */
export const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {Date | number} time */
export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/**
 * Null if any of the sizes is unknown.
 * @param {{ bytes: number | null }[]} items
 */
export function totalBytes(items) {
  return items.some((it) => it.bytes === null) ? null : sum(items.map((it) => it.bytes ?? 0));
}

export const natural = new Intl.Collator("en", { numeric: true }).compare;

/** @param {number | null} bytes */
export function size(bytes) {
  if (bytes === null) return "size unknown";
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(1, bytes)) / 10), units.length - 1);
  const value = bytes / 1024 ** power;
  return `${value < 99.95 && power > 0 ? value.toFixed(1) : whole(value)} ${units[power]}`;
}

/**
 * Minutes and seconds, so that it is seen to run.
 * @param {number} seconds
 */
export function countdown(seconds) {
  if (seconds >= 7200) return duration(seconds);
  return `${Math.floor(seconds / 60)}:${`${seconds % 60}`.padStart(2, "0")}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.9995) return `${rough(seconds * 1000)} ms`;
  if (seconds < 120) return `${rough(seconds)} s`;
  if (seconds < 7200) return `${whole(seconds / 60)} min`;
  return seconds < 172800 ? `${whole(seconds / 3600)} h` : `${whole(seconds / 86400)} days`;
}

/**
 * The time of day, after the date unless that is today's.
 * @param {string} time
 */
export function moment(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return today ? clock(date) : `${date.toLocaleDateString("sv")} ${clock(date)}`;
}

/**
 * The attributes that give an element the colour of a shard, or of a node on a ring.
 * @param {string} shard
 */
export function tint(shard) {
  const number = Number(shard.slice(1)) - 1;
  return { "--hue": HUES[number] ?? 30 + Math.round((number * 111) % 290), "data-shard": shard };
}
