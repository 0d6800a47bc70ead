// The state of the page, and what changes it.
"use strict";

const pollSeconds = 1;
const lateSeconds = 3;
const patienceSeconds = 15;

const server = new Server();
const trend = new Trend();
const tokenField = /** @type {HTMLInputElement} */ (byId("token"));
const filterField = /** @type {HTMLInputElement} */ (byId("filter"));
const spanField = /** @type {HTMLSelectElement} */ (byId("span"));

let paused = false;
let locked = false;
/** Why the server counts as not answering, or empty. */
let outage = "";
let asking = false;
let nextPoll = 0;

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

/** @param {string} why */
function showOutage(why) {
  outage = why;
  drawState();
}

/** Asks for one snapshot, and says how many seconds to wait before the next. */
async function ask() {
  const askedAt = Date.now() / 1000;
  const late = setTimeout(showOutage, lateSeconds * 1000, `A request has waited for over ${lateSeconds} s.`);
  try {
    const snapshot = parseSnapshot(await server.get("snapshot", patienceSeconds));
    if (!paused) {
      outage = "";
      trend.add(snapshot, askedAt, Date.now() / 1000);
      draw();
    }
    // A snapshot of many connections costs the server too, so a slow one is asked for less often.
    return Math.min(Math.max(pollSeconds, 2 * (Date.now() / 1000 - askedAt)), 5 * pollSeconds);
  } catch (error) {
    trend.interrupt();
    if (error instanceof Refusal && error.status === 401) askForToken(server.token !== "");
    else showOutage(/** @type {Error} */ (error).message);
    return pollSeconds;
  } finally {
    clearTimeout(late);
  }
}

/** Asks for snapshots, one at a time, for as long as they are wanted. */
function poll() {
  if (asking || paused || locked || document.hidden) return;
  clearTimeout(nextPoll);
  asking = true;
  ask().then((wait) => {
    asking = false;
    nextPoll = setTimeout(poll, wait * 1000);
  });
}

function startOrStop() {
  trend.interrupt();
  drawState();
  poll();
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
