// What the charts show.
/* exported drawCharts */
"use strict";

const mostLoopLines = 6;
const measuring = "Measuring…";
const tickChart = new Chart(byId("tick-chart"), logarithmicAxis, formatTime);
const drainChart = new Chart(byId("drain-chart"), logarithmicAxis, formatTime);
const loadChart = new Chart(byId("load-chart"), (values) => linearAxis(values, 0.1), formatShare);
const trafficChart = new Chart(byId("traffic-chart"), (values) => linearAxis(values, 1000), formatRate);

/**
 * @param {Period} period
 * @param {[string, (sample: Sample) => number][]} figures
 * @returns {Series[]}
 */
function linesOf({samples}, figures) {
  return figures.map(([name, pick], i) => ({
    name,
    style: `series-${i}`,
    points: samples.map((sample) => ({at: sample.at, value: pick(sample), afterGap: sample.afterGap})),
  }));
}

/**
 * @param {Period} period
 * @param {string} name
 * @param {{age_seconds: number, seconds: number}[]} slow
 * @returns {Series}
 */
function dotsOf({start, end}, name, slow) {
  const points = slow.map((each) => ({at: end - each.age_seconds, value: each.seconds}));
  return {name, style: "dots", points: points.filter(({at}) => at >= start)};
}

/**
 * Claims no more than the samples cover.
 * @param {Period} period
 * @param {string} claim
 */
function whileWatched({start, end, samples}, claim) {
  if (samples.length === 0) return measuring;
  const watched = sum(samples.map(({seconds}) => seconds));
  const isAll = watched >= end - start - 2;  // the sample in hand has not ended
  return `${claim} in ${isAll ? "this time" : `the ${formatAge(Math.round(watched))} on record`}.`;
}

/**
 * @param {Snapshot} snapshot
 * @param {Period} period
 */
function drawCharts({sites, loops, slow_ticks: slowTicks, slow_drains: slowDrains}, period) {
  const marksTicks = sites.some((site) => site.ticks > 0);
  byId("tick-chart").hidden = !marksTicks;
  byId("charts").classList.toggle("with-ticks", marksTicks);
  if (marksTicks) {
    tickChart.draw([...linesOf(period, [
      ["mean", (sample) => sample.ticks > 0 ? sample.tick_mean_seconds : NaN],
      ["longest", (sample) => sample.ticks > 0 ? sample.tick_max_seconds : NaN],
    ]), dotsOf(period, "slow tick", slowTicks)], period, whileWatched(period, "No tick ended"));
  }

  drainChart.draw([...linesOf(period, [
    ["mean", (sample) => sample.drains > 0 ? sample.drain_mean_seconds : NaN],
    ["longest", (sample) => sample.drains > 0 ? sample.drain_max_seconds : NaN],
  ]), dotsOf(period, "slow drain", slowDrains)], period, whileWatched(period, "No drain did any work"));

  loadChart.draw(linesOf(period, loops.length > mostLoopLines ? [
    [`mean of ${loops.length} loops`, ({loop_shares: shares}) => sum(shares) / shares.length],
    ["busiest", ({loop_shares: shares}) => Math.max(...shares)],
  ] : loops.map(({name}, i) => [name, ({loop_shares: shares}) => shares[i]])),
  period, loops.length > 0 ? measuring : "There are no loops: the codecs run on the game thread.");

  trafficChart.draw(linesOf(period, [
    ["out", (sample) => sample.out_bytes_per_second],
    ["in", (sample) => sample.in_bytes_per_second],
  ]), period, measuring);
}
