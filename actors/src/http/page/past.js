// The server's history, joined across its restarts. Times are Unix seconds by the server's clock.
/* exported Past, isSameRun */
"use strict";

/**
 * @typedef {object} Sample Means and maxima are 0 when their count is.
 * @property {number} uptime_seconds At its end.
 * @property {number} seconds
 * @property {number} ticks
 * @property {number} tick_mean_seconds
 * @property {number} tick_max_seconds
 * @property {number} drains
 * @property {number} drain_mean_seconds
 * @property {number} drain_max_seconds
 * @property {number[]} loop_shares
 * @property {number} out_bytes_per_second
 * @property {number} in_bytes_per_second
 * @property {number} stall_seconds
 *
 * @typedef {{uptime_seconds: number, unix_seconds: number, samples: Sample[]}} ServerHistory
 * @typedef {Sample & {at: number, afterGap: boolean}} PlacedSample
 *
 * @typedef {object} Period What a chart shows.
 * @property {number} start
 * @property {number} end
 * @property {PlacedSample[]} samples
 * @property {{from: number, to: number}[]} stalls
 * @property {number[]} restarts
 */

const keptSeconds = 3600;
/** How far the server's two clocks may seem to part within one run. */
const clockSlackSeconds = 1;

/**
 * The uptime alone would miss a restart that was long ago.
 * @param {ServerHistory} answer
 * @param {number} began
 */
function isSameRun(answer, began) {
  return Math.abs(answer.unix_seconds - answer.uptime_seconds - began) < clockSlackSeconds;
}

/** @param {PlacedSample[]} samples */
function stallsIn(samples) {
  /** @type {Period["stalls"]} */
  const stalls = [];
  for (const {at, stall_seconds: seconds} of samples.filter((sample) => sample.stall_seconds > 0)) {
    const last = stalls[stalls.length - 1];
    if (last && at - seconds <= last.to) last.to = at;
    else stalls.push({from: at - seconds, to: at});
  }
  return stalls;
}

class Past {
  constructor() {
    /** @type {PlacedSample[]} */
    this.samples = [];
    /** @type {number[]} */
    this.restarts = [];
    /** When the present run began. */
    this.began = 0;
    this.uptime = 0;
    /** The uptime of that run's latest sample. */
    this.since = 0;
  }

  get now() {
    return this.began + this.uptime;
  }

  /** @param {ServerHistory} answer */
  goesOnIn(answer) {
    return answer.uptime_seconds >= this.uptime && isSameRun(answer, this.began);
  }

  /** Asks for what is new. The caller adds it, unless it is no longer wanted. */
  async fetch() {
    const answer = await fetchHistory(this.since);
    return this.since === 0 || this.goesOnIn(answer) ? answer : fetchHistory(0);
  }

  /** @param {ServerHistory} answer */
  add(answer) {
    if (!this.goesOnIn(answer)) this.startRun(answer);
    for (const sample of answer.samples) {
      const afterGap = this.since === 0 || sample.uptime_seconds - sample.seconds > this.since + 0.5;
      this.samples.push({...sample, at: this.began + sample.uptime_seconds, afterGap});
      this.since = sample.uptime_seconds;
    }
    this.uptime = answer.uptime_seconds;
    this.samples = this.samples.filter(({at}) => at >= this.now - keptSeconds);
    this.restarts = this.restarts.filter((at) => at >= this.now - keptSeconds);
  }

  /**
   * For the first answer, a restart, or a system clock that was set.
   * @param {ServerHistory} answer With all its samples.
   */
  startRun(answer) {
    const began = answer.unix_seconds - answer.uptime_seconds;
    const restarted = this.uptime > 0 && (answer.uptime_seconds < this.uptime || began > this.now);
    this.samples = restarted ? this.samples.filter(({at}) => at <= began) : [];
    this.restarts = restarted ? [...this.restarts, began] : [];
    this.began = began;
    this.since = 0;
  }

  /**
   * @param {number} seconds
   * @returns {Period}
   */
  last(seconds) {
    const start = this.now - seconds;
    const samples = this.samples.filter(({at}) => at >= start);
    const restarts = this.restarts.filter((at) => at > start);
    return {start, end: this.now, samples, stalls: stallsIn(samples), restarts};
  }
}
