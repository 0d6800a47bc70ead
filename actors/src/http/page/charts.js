// What the three charts show.
/* exported drawCharts */
"use strict";

const mostLoopLines = 6;
const drainChart = new Chart(byId("drain-chart"), logarithmicAxis, formatTime);
const loadChart = new Chart(byId("load-chart"), (values) => linearAxis(values, 0.1), formatShare);
const trafficChart = new Chart(byId("traffic-chart"), (values) => linearAxis(values, 1000), formatRate);

/**
 * @param {Snapshot} snapshot
 * @param {Trend} trend
 * @param {number} span In seconds.
 */
function drawCharts(snapshot, trend, span) {
  const {samples, latestAt} = trend;
  /** @type {(name: string, pick: (sample: Sample) => number) => Series} */
  const line = (name, pick) => ({name, points: samples.map((each) => ({at: each.at, value: pick(each)}))});
  const measuring = "Measuring…";

  const slow = snapshot.slow_drains.map((each) => ({at: latestAt - each.age_seconds, value: each.seconds}));
  drainChart.draw([
    line("mean", (sample) => sample.meanDrain),
    line("longest, at most", (sample) => sample.longestDrain),
    {name: "slow drain", points: slow, dots: true},
  ], trend, span, samples.length > 1 ? "No drain did any work in this time." : measuring);

  const loops = snapshot.loops;
  const lineForEach = () => loops.map(({name}, i) => line(name, ({loads}) => loads[i]));
  loadChart.draw(loops.length <= mostLoopLines ? lineForEach() : [
    line(`mean of ${loops.length} loops`, ({loads}) => sum(loads) / loads.length),
    line("busiest", ({loads}) => Math.max(...loads)),
  ], trend, span, loops.length > 0 ? measuring : "There are no loops: the codecs run on the game thread.");

  trafficChart.draw([line("out", (sample) => sample.sent), line("in", (sample) => sample.received)],
                    trend, span, measuring);
}
