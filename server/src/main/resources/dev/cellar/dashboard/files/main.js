// The frame: the health in the header, and the view that the address names.

import { askForToken, get, poll } from "./api.js";
import { dataView } from "./data.js";
import { deadLettersView } from "./dead.js";
import { badge, put } from "./dom.js";
import { count } from "./format.js";
import { overview } from "./overview.js";

const byId = (id) => document.getElementById(id);
let leaving = new AbortController();
let status = null;
let watcher = null;

function showHealth(latest) {
  status = latest;
  const { healthy, warnings, cluster } = status;
  const note = warnings.length > 0 ? `, ${count(warnings.length, "warning")}` : "";
  const tone = !healthy ? "bad" : note ? "warn" : "good";
  put(byId("health"), badge((healthy ? "Healthy" : "Unhealthy") + note, tone));
  put(byId("cluster-name"), cluster);
  byId("offline").hidden = true;
  watcher?.show(status);
}

function showFailure(error) {
  put(byId("health"), error.unreachable ? badge("No answer", "bad") : badge("Health unknown"));
  byId("offline").hidden = !error.unreachable;
  watcher?.fail(error);
}

function navigate() {
  leaving.abort();
  leaving = new AbortController();
  watcher = null;
  const { view, ...at } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const main = document.querySelector("main");
  byId("tab-overview").classList.toggle("current", view !== "data");
  byId("tab-data").classList.toggle("current", view === "data");
  if (view === "data") {
    put(main, dataView(at));
  } else if (view === "dead") {
    put(main, deadLettersView(at));
  } else {
    watcher = overview(leaving.signal);
    put(main, watcher.element);
    if (status) watcher.show(status);
  }
}

byId("change-token").addEventListener("click", () => askForToken().then(navigate));
addEventListener("hashchange", navigate);
navigate();
poll(new AbortController().signal, 2000, () => get(["cluster"]), showHealth, showFailure);
