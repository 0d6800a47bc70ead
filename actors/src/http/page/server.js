// Requests to the inspector. Each error that they throw has a message for the reader.
/* exported Refusal, inspectorToken, couldBeToken, request, parseAnswer, fetchSnapshot, fetchHistory */
"use strict";

const patienceSeconds = 15;
/** A connection is over 500 bytes of a snapshot. */
const mostConnections = 500;
const inspectorToken = new Kept("token");

/**
 * @param {string} body
 * @returns {any} An empty object if it is no JSON object, as a proxy's own page is not.
 */
function parseObject(body) {
  try {
    return Object(JSON.parse(body));
  } catch (error) {
    return {};
  }
}

/** An answer whose status is not one of success. */
class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} body
   */
  constructor(status, body) {
    const {error, ran, state} = parseObject(body);
    super(`The answer had the status ${status}${error ? `: ${error}` : ""}.`);
    this.status = status;
    /** Whether nothing was done. A proxy may have given up on a request that the server carried out. */
    this.isCertain = status < 500 || ran === false || state === "failed";
  }
}

/**
 * No server has any other, and fetch() would throw.
 * @param {string} text
 */
function couldBeToken(text) {
  return /^[!-~]{1,2048}$/.test(text);
}

/**
 * The whole body.
 * @param {string} path Relative, so that it works behind a proxy's prefix.
 * @param {{method?: string, json?: object, token?: string, patience?: number}} options Patience: seconds.
 */
async function request(path, {method, json, token = inspectorToken.value, patience = patienceSeconds} = {}) {
  const abandon = new AbortController();
  const timer = setTimeout(() => abandon.abort(), patience * 1000);
  try {
    const headers = new Headers(json && {"Content-Type": "application/json"});
    if (token) headers.set("Authorization", `Bearer ${token}`);
    const answer = await fetch(path, {
      method, headers, body: JSON.stringify(json), signal: abandon.signal, cache: "no-store",
    });
    const body = await answer.text();
    if (!answer.ok) throw new Refusal(answer.status, body);
    return body;
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Error(abandon.signal.aborted ? `No answer came in ${patience} s.` : "The connection failed.");
  } finally {
    clearTimeout(timer);
  }
}

/**
 * @param {string} body
 * @param {string} what It should be.
 * @param {string} field One that such an answer always has.
 */
function parseAnswer(body, what, field) {
  const answer = parseObject(body);
  if (!(field in answer)) throw new Error(`The answer was not ${what}.`);
  return answer;
}

/**
 * @param {string} find Which connections it lists, if not all.
 * @returns {Promise<Snapshot>}
 */
async function fetchSnapshot(find) {
  const query = new URLSearchParams({connections: String(mostConnections), ...find && {find}});
  return parseAnswer(await request(`snapshot?${query}`), "a snapshot", "slow_drains");
}

/**
 * @param {number} since An uptime, or 0 for all that the server keeps.
 * @returns {Promise<ServerHistory>}
 */
async function fetchHistory(since) {
  return parseAnswer(await request(since > 0 ? `history?since=${since}` : "history"), "a history", "samples");
}
