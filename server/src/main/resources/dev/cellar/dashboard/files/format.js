// Numbers and times for people.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const ROUGH = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, notation: "compact" });
/** Red is left out, here and beyond this list, since it means trouble. */
const HUES = [215, 32, 160, 285, 190, 85, 320, 255];

export const whole = (number) => WHOLE.format(number);
export const rough = (number) => ROUGH.format(number);
export const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");
export const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
export const natural = new Intl.Collator("en", { numeric: true }).compare;

export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(1, bytes)) / 10), units.length - 1);
  const value = bytes / 1024 ** power;
  return `${value < 99.95 && power > 0 ? value.toFixed(1) : whole(value)} ${units[power]}`;
}

export function duration(seconds) {
  if (seconds < 0.9995) return `${rough(seconds * 1000)} ms`;
  if (seconds < 120) return `${rough(seconds)} s`;
  if (seconds < 7200) return `${whole(seconds / 60)} min`;
  return seconds < 172800 ? `${whole(seconds / 3600)} h` : `${whole(seconds / 86400)} days`;
}

/** The time of day, after the date unless that is today's. */
export function moment(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return today ? clock(date) : `${date.toLocaleDateString("sv")} ${clock(date)}`;
}

/** The attributes that give an element the colour of a shard, or of a node on a ring. */
export function tint(shard) {
  const number = Number(shard.slice(1)) - 1;
  return { "--hue": HUES[number] ?? 30 + Math.round((number * 111) % 290), "data-shard": shard };
}
