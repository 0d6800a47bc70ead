// The state of the page, and what changes it.
"use strict";

const pollSeconds = 1;
const longestPollSeconds = 5;
const lateSeconds = 3;
const typingSeconds = 0.2;

const past = new Past();
const tokenField = /** @type {HTMLInputElement} */ (byId("token"));
const filterField = /** @type {HTMLInputElement} */ (byId("filter"));
const rangeField = /** @type {HTMLSelectElement} */ (byId("range"));
const keptFilter = new Kept("filter");
const keptRange = new Kept("range");

/** @type {{snapshot: Snapshot, found: string, at: number} | null} `found` is its filter. */
let latest = null;
/** False from a break in the asking until the next answer. */
let current = false;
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
  if (!latest) return ["Connecting", ""];
  if (!current) return ["Updating", "warning"];
  return latest.snapshot.stalls.length > 0 ? ["Stalled", "bad"] : ["Live", "good"];
}

function drawState() {
  const [state, style] = currentState();
  setText(byId("state"), state);
  byId("state").className = style;
  // A hidden tab asks for nothing, so its title must not claim to know.
  document.title = `${document.hidden ? "" : `${state} · `}${location.host} · tickferry`;
  setText(byId("pause"), paused ? "Resume" : "Pause");

  const since = latest ? ` The figures below are from ${formatMoment(past.now)}.` : "";
  byId("outage").hidden = !outage;
  setText(byId("outage-title"), outage && "The server is not answering.");
  setText(byId("outage-detail"), outage && `${outage}${since}${paused ? "" : " This page keeps trying."}`);

  byId("login").hidden = !locked;
  byId("figures").hidden = byId("actions").hidden = locked || !latest;
  byId("figures").classList.toggle("stale", outage !== "" || !(current || paused));
}

function draw() {
  drawState();
  if (!latest || locked) return;
  const {snapshot, found} = latest;
  const range = Number(rangeField.value);
  actOn(snapshot, past.began);
  drawSummary(snapshot, range);
  drawLag(snapshot);
  drawTables(snapshot);
  drawConnections(snapshot, found, filterField.value.trim());
  drawCharts(snapshot, past.last(range));  // last, because the rest may bring a scroll bar
}

/** @param {boolean} wasWrong */
function askForToken(wasWrong) {
  inspectorToken.set("");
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

function doubtFigures() {
  current = false;
  drawState();
}

/**
 * @param {ServerHistory} news
 * @param {Snapshot} snapshot
 * @param {string} found
 */
function accept(news, snapshot, found) {
  outage = "";
  current = true;
  past.add(news);
  latest = {snapshot, found, at: Date.now() / 1000};
  draw();
}

/** Asks for the new samples and a snapshot, and says how many seconds to wait before asking again. */
async function ask() {
  const askedAt = Date.now() / 1000;
  if (latest && askedAt - latest.at > 2 * longestPollSeconds) doubtFigures();  // the machine has slept
  const late = setTimeout(showOutage, lateSeconds * 1000, `A request has waited for over ${lateSeconds} s.`);
  try {
    const news = await past.fetch();
    const found = filterField.value.trim();
    const snapshot = await fetchSnapshot(found);
    if (!paused) accept(news, snapshot, found);
    if (found !== filterField.value.trim()) return typingSeconds;
    // A snapshot of many connections costs the server too, so a slow one is asked for less often.
    return Math.min(Math.max(pollSeconds, 2 * (Date.now() / 1000 - askedAt)), longestPollSeconds);
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) askForToken(inspectorToken.value !== "");
    else showOutage(/** @type {Error} */ (error).message);
    return pollSeconds;
  } finally {
    clearTimeout(late);
  }
}

/** @param {number} seconds */
function pollIn(seconds) {
  clearTimeout(nextPoll);
  nextPoll = setTimeout(poll, seconds * 1000);
}

/** Asks, one request at a time, for as long as figures are wanted. */
function poll() {
  if (asking || paused || locked || document.hidden) return;
  clearTimeout(nextPoll);
  asking = true;
  ask().then((wait) => {
    asking = false;
    pollIn(wait);
  });
}

function startOrStop() {
  doubtFigures();
  poll();
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  const token = tokenField.value.trim();
  tokenField.value = "";
  if (!couldBeToken(token)) return askForToken(true);
  inspectorToken.set(token);
  locked = false;
  startOrStop();
});
byId("pause").addEventListener("click", () => {
  paused = !paused;
  startOrStop();
});
document.addEventListener("visibilitychange", startOrStop);
filterField.addEventListener("input", () => {
  keptFilter.set(filterField.value);
  draw();
  pollIn(typingSeconds);
});
rangeField.addEventListener("change", () => {
  keptRange.set(rangeField.value);
  draw();
});
window.addEventListener("resize", draw);

filterField.value = keptFilter.value;
if ([...rangeField.options].some(({value}) => value === keptRange.value)) rangeField.value = keptRange.value;
setText(byId("server"), location.host);
offerTimeline();
startOrStop();
