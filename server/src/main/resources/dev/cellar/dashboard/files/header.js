// The bar above every view: the tabs, the cluster's health and its last backup.

import { isA } from "./api.js";
import { badge, byId, put } from "./dom.js";
import { count, duration } from "./format.js";
import { isAlarming } from "./warnings.js";

/**
 * A cluster is unhealthy for a moment in every election, which only its warnings tell apart.
 * @param {Status} status
 */
function health({ healthy, warnings }) {
  const note = warnings.length > 0 ? `, ${count(warnings.length, "warning")}` : "";
  if (warnings.some(isAlarming)) {
    return badge((healthy ? "Healthy" : "Unhealthy") + note, healthy ? "warn" : "bad");
  }
  if (!healthy) return badge("Electing a leader", "busy");
  return badge(`Healthy${note}`, warnings.some((it) => it.severity !== "notice") ? "warn" : "good");
}

/**
 * Screen readers announce each change, so what is the same is left alone.
 * @param {HTMLElement} word
 */
function say(word) {
  if (!word.isEqualNode(byId("health").firstChild)) put(byId("health"), word);
}

/** @param {Status} status */
export function showStatus(status) {
  say(health(status));
  put(byId("cluster-name"), status.cluster);
  const { backup } = status;
  put(
    byId("backup"),
    backup ? `Backed up ${duration(Math.max(1, backup.ageSeconds))} ago` : "No backup yet",
  );
  byId("backup").title = backup?.time ?? "cellar backup makes one";
  byId("offline").hidden = true;
}

/** @param {unknown} error */
export function showFailure(error) {
  const unreachable = isA("unreachable", error);
  if (unreachable) say(badge("No answer", "bad"));
  else say(badge(isA("forbidden", error) ? "Limited token" : "Health unknown"));
  byId("offline").hidden = !unreachable;
}

export function clearHeader() {
  for (const id of ["health", "backup", "cluster-name"]) put(byId(id));
  byId("offline").hidden = true;
}

/** @param {string} name */
export function showTab(name) {
  for (const tab of ["overview", "data"]) {
    byId(`tab-${tab}`).ariaCurrent = tab === name ? "page" : null;
  }
}
