// Turns the counters of successive snapshots into what happened between them.
/* exported Trend */
"use strict";

/**
 * @typedef {object} Sample NaN stands for a figure that is not known.
 * @property {number} at In seconds, by the browser's clock.
 * @property {number} meanDrain
 * @property {number} longestDrain
 * @property {number[]} loads
 * @property {number} sent
 * @property {number} received
 */

const keptSeconds = 900;

/** @param {number[]} values */
function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/**
 * The site's longest drain between two snapshots: exact if it was slow, and otherwise an upper bound.
 * @param {SiteSnapshot} before
 * @param {SiteSnapshot} after
 * @param {SlowDrainSnapshot[]} slowDrains Those that ended between the two.
 */
function longestDrain(before, after, slowDrains) {
  const slow = slowDrains.filter((drain) => drain.site === after.name);
  if (slow.length > 0) return Math.max(...slow.map((drain) => drain.seconds));
  const drains = after.busy_drains - before.busy_drains;
  const holdsAll = after.drain_times.find(({count}, i) => count - before.drain_times[i].count >= drains);
  return Math.min(after.drain_seconds - before.drain_seconds, holdsAll ? holdsAll.up_to_seconds : Infinity);
}

/**
 * @param {Snapshot} before
 * @param {Snapshot} after
 * @param {number} at
 * @returns {Sample}
 */
function sampleBetween(before, after, at) {
  const seconds = after.uptime_seconds - before.uptime_seconds;
  const slow = after.slow_drains.filter((drain) => drain.age_seconds <= seconds);
  const drains = sum(after.sites.map((site, i) => site.busy_drains - before.sites[i].busy_drains));
  const took = sum(after.sites.map((site, i) => site.drain_seconds - before.sites[i].drain_seconds));
  const longest = Math.max(...after.sites.map((site, i) => longestDrain(before.sites[i], site, slow)));
  const busy = after.loops.map((loop, i) => loop.busy_seconds - before.loops[i].busy_seconds);
  return {
    at,
    meanDrain: drains > 0 ? took / drains : NaN,
    longestDrain: drains > 0 ? longest : NaN,
    loads: busy.map((spent) => Math.min(Math.max(spent / seconds, 0), 1)),
    sent: (after.out.wire_bytes - before.out.wire_bytes) / seconds,
    received: (after.in.wire_bytes - before.in.wire_bytes) / seconds,
  };
}

/**
 * @param {Snapshot} before
 * @param {Snapshot} after
 * @param {number} waited From the first one's arrival to the request for the second.
 */
function isRestart(before, after, waited) {
  return after.uptime_seconds < Math.max(before.uptime_seconds, waited) ||
      after.out.wire_bytes < before.out.wire_bytes || after.in.wire_bytes < before.in.wire_bytes ||
      after.loops.length !== before.loops.length || after.sites.length !== before.sites.length;
}

class Trend {
  constructor() {
    /** @type {Sample[]} */
    this.samples = [];
    /** @type {{from: number, to: number}[]} */
    this.stalls = [];
    /** @type {number[]} */
    this.restarts = [];
    /** @type {Snapshot | null} */
    this.latest = null;
    this.latestAt = 0;
    this.interrupted = false;
  }

  /** Leaves a gap in the lines, where an average over the time unseen would mislead. */
  interrupt() {
    this.interrupted = true;
  }

  /**
   * @param {Snapshot} snapshot
   * @param {number} askedAt
   * @param {number} at
   */
  add(snapshot, askedAt, at) {
    const before = this.latest;
    const restarted = before && isRestart(before, snapshot, askedAt - this.latestAt);
    if (restarted) this.restarts.push(Math.max(at - snapshot.uptime_seconds, this.latestAt));
    this.samples.push(before && !restarted && !this.interrupted ?
        sampleBetween(before, snapshot, at) :
        {at, meanDrain: NaN, longestDrain: NaN, loads: [], sent: NaN, received: NaN});
    const stalledFor = snapshot.stalls.map((stall) => stall.seconds);
    if (stalledFor.length > 0) this.addStall(at - Math.max(...stalledFor), at);
    this.latest = snapshot;
    this.latestAt = at;
    this.interrupted = false;

    const oldest = at - keptSeconds;
    this.samples = this.samples.filter((sample) => sample.at >= oldest);
    this.stalls = this.stalls.filter((stall) => stall.to >= oldest);
    this.restarts = this.restarts.filter((restart) => restart >= oldest);
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  addStall(from, to) {
    const last = this.stalls[this.stalls.length - 1];
    if (last && from <= last.to) last.to = to;
    else this.stalls.push({from, to});
  }
}
