// Requests to the inspector, with the token if there is one.
/* exported Server, Refusal, parseSnapshot */
"use strict";

/** An answer other than 200. */
class Refusal extends Error {
  /** @param {number} status */
  constructor(status) {
    super(`The answer had the status ${status}.`);
    this.status = status;
  }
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

class Server {
  constructor() {
    this.storageKey = `tickferry token ${location.pathname}`;  // a proxy may serve several from one origin
    this.token = "";
    try {
      this.token = sessionStorage.getItem(this.storageKey) || "";
    } catch (error) {
      // A browser may forbid storage. The token then lasts until a reload.
    }
  }

  /** @param {string} token Empty to forget it. */
  setToken(token) {
    this.token = token;
    try {
      if (token) sessionStorage.setItem(this.storageKey, token);
      else sessionStorage.removeItem(this.storageKey);
    } catch (error) {
      // As above.
    }
  }

  /**
   * The whole body. Each error that it throws has a message for the reader.
   * @param {string} path Relative, so that it works behind a proxy's prefix.
   * @param {number} patience In seconds.
   */
  async get(path, patience) {
    const abandon = new AbortController();
    const timer = setTimeout(() => abandon.abort(), patience * 1000);
    try {
      const headers = this.token ? {Authorization: `Bearer ${this.token}`} : undefined;
      const answer = await fetch(path, {headers, signal: abandon.signal, cache: "no-store"});
      const body = await answer.text();
      if (!answer.ok) throw new Refusal(answer.status);
      return body;
    } catch (error) {
      if (error instanceof Refusal) throw error;
      throw new Error(abandon.signal.aborted ? `No answer came in ${patience} s.` : "The connection failed.");
    } finally {
      clearTimeout(timer);
    }
  }
}
