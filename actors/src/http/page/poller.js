// Asks for snapshots, one at a time, for as long as they are wanted.
/* exported Poller, secondsNow */
"use strict";

const pollSeconds = 1;
const lateSeconds = 3;
const patienceSeconds = 15;

function secondsNow() {
  return Date.now() / 1000;
}

/** @param {string} body */
function parseSnapshot(body) {
  try {
    const snapshot = /** @type {Snapshot} */ (JSON.parse(body));
    if (Array.isArray(snapshot.slow_drains)) return snapshot;
  } catch (error) {
    // A proxy's own page, for one.
  }
  throw new Error("The answer was not a snapshot.");
}

class Poller {
  /**
   * @param {Server} server
   * @param {object} view
   * @param {() => boolean} view.wanted
   * @param {(snapshot: Snapshot, askedAt: number) => void} view.answered
   * @param {() => void} view.late The request goes on.
   * @param {(error: Error) => void} view.failed
   */
  constructor(server, view) {
    this.server = server;
    this.view = view;
    this.asking = false;
    this.next = 0;
  }

  /** Also call it when snapshots are wanted again. */
  async poll() {
    if (this.asking || !this.view.wanted()) return;
    clearTimeout(this.next);
    this.asking = true;
    const askedAt = secondsNow();
    const late = setTimeout(this.view.late, lateSeconds * 1000);
    let wait = pollSeconds;
    try {
      this.view.answered(parseSnapshot(await this.server.get("snapshot", patienceSeconds)), askedAt);
      // A snapshot of many connections costs the server too, so a slow one is asked for less often.
      wait = Math.min(Math.max(pollSeconds, 2 * (secondsNow() - askedAt)), 5 * pollSeconds);
    } catch (error) {
      this.view.failed(/** @type {Error} */ (error));
    } finally {
      clearTimeout(late);
      this.asking = false;
      this.next = setTimeout(() => this.poll(), wait * 1000);
    }
  }
}
