// The state of the page, and what changes it.
"use strict";

const server = new Server();
const trend = new Trend();
const tokenField = /** @type {HTMLInputElement} */ (byId("token"));
const filterField = /** @type {HTMLInputElement} */ (byId("filter"));
const spanField = /** @type {HTMLSelectElement} */ (byId("span"));

let paused = false;
let locked = false;
/** Why the server counts as not answering, or empty. */
let outage = "";

/** @returns {[string, string]} Its name and its style. */
function currentState() {
  if (locked) return ["Token needed", "warning"];
  if (paused) return ["Paused", "warning"];
  if (outage) return ["Not answering", "warning"];
  if (!trend.latest) return ["Connecting", ""];
  return trend.latest.stalls.length > 0 ? ["Stalled", "bad"] : ["Live", "good"];
}

function drawState() {
  const [state, style] = currentState();
  setText(byId("state"), state);
  byId("state").className = style;
  // A hidden tab asks for nothing, so its title must not claim to know.
  document.title = `${document.hidden ? "" : `${state} · `}${location.host} · tickferry`;
  setText(byId("pause"), paused ? "Resume" : "Pause");

  const since = trend.latest ? ` The figures below are from ${timeOfDay.format(trend.latestAt * 1000)}.` : "";
  byId("outage").hidden = !outage;
  setText(byId("outage-title"), outage && "The server is not answering.");
  setText(byId("outage-detail"), outage && `${outage}${since}${paused ? "" : " This page keeps trying."}`);

  byId("login").hidden = !locked;
  byId("figures").hidden = byId("actions").hidden = locked || !trend.latest;
  byId("figures").classList.toggle("stale", outage !== "");
}

function draw() {
  drawState();
  if (!trend.latest || locked) return;
  drawSummary(trend.latest);
  drawCharts(trend.latest, trend, Number(spanField.value));
  drawTables(trend.latest, filterField.value);
}

/** @param {boolean} wasWrong */
function askForToken(wasWrong) {
  server.setToken("");
  locked = true;
  outage = "";
  setText(byId("login-problem"), wasWrong ? "That token is wrong." : "");
  drawState();
  tokenField.focus();
}

const poller = new Poller(server, {
  wanted: () => !paused && !locked && !document.hidden,
  answered(snapshot, askedAt) {
    if (paused) return;
    outage = "";
    trend.add(snapshot, askedAt, secondsNow());
    draw();
  },
  late() {
    outage = `A request has waited for over ${lateSeconds} s.`;
    drawState();
  },
  failed(error) {
    trend.interrupt();
    if (error instanceof Refusal && error.status === 401) return askForToken(server.token !== "");
    outage = error.message;
    drawState();
  },
});

function startOrStop() {
  trend.interrupt();
  drawState();
  poller.poll();
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  const token = tokenField.value.trim();
  tokenField.value = "";
  if (!/^[!-~]{1,2048}$/.test(token)) return askForToken(true);  // no server has it, and fetch() would throw
  server.setToken(token);
  locked = false;
  startOrStop();
});
byId("pause").addEventListener("click", () => {
  paused = !paused;
  startOrStop();
});
document.addEventListener("visibilitychange", startOrStop);
filterField.addEventListener("input", draw);
spanField.addEventListener("change", draw);
window.addEventListener("resize", draw);

setText(byId("server"), location.host);
offerTimeline(server);
startOrStop();
