// The stalls, and the few figures that stand above the charts.
/* exported drawSummary */
"use strict";

const stallAdvice = new Map([
  ["handler", "The game thread cannot go on until that handler returns."],
  ["not_draining", "Look at the game's own code, or for a drain() behind a condition."],
  ["codec", "Look at the host's peer or transport on that connection."],
]);

/** @param {Snapshot} snapshot */
function drawSummary({stalls, sites, uptime_seconds: uptime, connections, queued}) {
  byId("stalls").className = `banner ${stalls.length > 0 ? "bad" : "good"}`;
  setText(byId("stalls-title"), stalls.length > 0 ? formatCounted(stalls.length, "stall") : "No stalls");
  setContent(byId("stalls-list"), stalls.map((stall) =>
    element("li", "", stall.message, element("span", "", stallAdvice.get(stall.kind) || ""))));

  const jobs = formatCounted(sum(sites.map((site) => site.depth)), "job");
  const batches = formatCounted(sum(sites.map((site) => site.waiting_batches)), "batch", "batches");
  setText(byId("uptime"), formatAge(uptime));
  setText(byId("open"), formatCount(connections.length));
  setText(byId("waiting"), `${jobs}, ${batches}`);
  setText(byId("unsent"), formatBytes(queued.send_bytes));

  const tasks = sum(sites.map((site) => site.tasks));
  const failed = sum(sites.map((site) => site.tasks_failed));
  byId("tasks-fact").hidden = !(tasks + failed > 0);
  setText(byId("tasks"), `${formatCount(tasks)} alive, ${formatCount(failed)} failed`);
}
