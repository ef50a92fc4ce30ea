// The cluster's warnings, which come with the worst first.

import { badge, h, list } from "./dom.js";
import { literal } from "./text.js";

const TONES = { critical: "worst", serious: "bad", warning: "warn", notice: "" };

/**
 * Whether requests fail, or one more failure may make them.
 * @param {Warning} warning
 */
export const isAlarming = ({ severity }) => severity === "critical" || severity === "serious";

/** @param {Warning[]} warnings */
export function drawWarnings(warnings) {
  return list(
    warnings.map(({ code, severity, detail }) =>
      h("li", { class: severity, title: severity }, badge(code, TONES[severity]), literal(detail)),
    ),
  );
}
