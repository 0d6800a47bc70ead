// The stalls, and the few figures that stand above the charts.
/* exported drawSummary */
"use strict";

const stallAdvice = new Map([
  ["handler", "The game thread cannot go on until that handler returns."],
  ["tick", "The game thread cannot go on until that code returns."],
  ["not_draining", "Look at the game's own code, or for a drain() behind a condition."],
  ["codec", "Look at the host's peer or transport on that connection."],
]);

/** For this long at least, a stall that has ended keeps the banner from being green. */
const recentSeconds = 900;

/**
 * @param {string} style
 * @param {string} title Without an age, or a screen reader would say it every second.
 * @param {HTMLElement[]} items
 */
function showStalls(style, title, items) {
  byId("stalls").className = `banner ${style}`;
  setText(byId("stalls-title"), title);
  setContent(byId("stalls-list"), items);
}

/**
 * @param {StallSnapshot} stall
 * @param {string} note
 */
function stallItem(stall, note) {
  return element("li", "", ...explainStall(stall), element("p", "note", note));
}

/**
 * @param {Snapshot} snapshot
 * @param {number} range Of the charts, in seconds.
 */
function drawStalls({stalls, ended_stalls: ended}, range) {
  const recent = Math.max(recentSeconds, range);
  const lately = ended.filter((stall) => stall.age_seconds <= recent).sort((a, b) => b.seconds - a.seconds);
  const within = `in the last ${recent / 60} minutes`;
  if (stalls.length > 0) {
    showStalls("bad", formatCounted(stalls.length, "stall"), stalls.map((stall) =>
      stallItem(stall, `For ${formatTime(stall.seconds)} now. ${stallAdvice.get(stall.kind) || ""}`)));
  } else if (lately.length > 0) {
    const [worst] = lately;
    const note = `${lately.length > 1 ? "This, the longest," : "It"} lasted ${formatTime(worst.seconds)} ` +
        `and ended ${formatAge(worst.age_seconds)} ago.`;
    showStalls("warning", `${formatCounted(lately.length, "stall")} ${within}`, [stallItem(worst, note)]);
  } else {
    showStalls("good", ended.length > 0 ? `No stalls ${within}` : "No stalls", []);
  }
}

/**
 * @param {Snapshot} snapshot
 * @param {number} range Of the charts, in seconds.
 */
function drawSummary(snapshot, range) {
  drawStalls(snapshot, range);

  const {sites, uptime_seconds: uptime, open_connections: open, queued} = snapshot;
  const jobs = formatCounted(sum(sites.map((site) => site.depth)), "job");
  const batches = formatCounted(sum(sites.map((site) => site.waiting_batches)), "batch", "batches");
  setText(byId("uptime"), formatAge(uptime));
  setText(byId("open"), formatCount(open));
  setText(byId("waiting"), `${jobs}, ${batches}`);
  setText(byId("unsent"), formatBytes(queued.send_bytes));

  const tasks = sum(sites.map((site) => site.tasks));
  const failed = sum(sites.map((site) => site.tasks_failed));
  byId("tasks-fact").hidden = !(tasks + failed > 0);
  setText(byId("tasks"), `${formatCount(tasks)} alive, ${formatCount(failed)} failed`);
}
