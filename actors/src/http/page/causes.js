// Says in words what took the time of a slow drain, a slow tick or a stall.
/* exported playerInWords, explainDrain, explainTick, explainStall */
"use strict";

/** @typedef {{seconds: number, words: Content}} Part */

const mostParts = 3;
const notableShare = 0.05;

/** The work that is not a request handler. */
const builtInWork = new Map([
  ["packets", "handling"],
  ["receive_hooks", "in receive hooks for"],
  ["send_hooks", "in send hooks for"],
  ["codec", "in the codec"],
  ["events", "in connection events"],
  ["post", "in posted jobs"],
]);

/**
 * @param {number} id
 * @param {string} name
 * @returns {Content}
 */
function playerInWords(id, name) {
  return [named(name || "connection"), ` #${id}`];
}

/** @param {Omit<DrainCause, "seconds">} cause */
function causeInWords(cause) {
  const work = builtInWork.get(cause.handler);
  /** @type {Content} */
  const words = work ? [work] : ["in the handler ", named(cause.handler)];
  if (cause.type_name) words.push(" packet type ", named(cause.type_name));
  else if (["packets", "receive_hooks", "send_hooks"].includes(cause.handler)) words.push(" various packets");
  if (cause.connection !== 0) {
    const link = cause.handler === "send_hooks" ? "to" : cause.type_name ? "from" : "for";
    words.push(` ${link} `, ...playerInWords(cause.connection, cause.connection_name));
  }
  return [...words, timesInWords(cause.runs)];
}

/** @param {number} runs */
function timesInWords(runs) {
  return runs > 1 ? `, ${formatCount(runs)} times` : "";
}

/**
 * The longest, and the next few that are worth a line.
 * @param {Part[]} parts The longest first.
 * @param {number} whole In seconds.
 */
function notableParts(parts, whole) {
  return parts.filter(({seconds}, i) => i === 0 || seconds >= notableShare * whole).slice(0, mostParts);
}

/** @param {DrainCause[]} causes */
function causesAsParts(causes) {
  return causes.map((cause) => ({seconds: cause.seconds, words: causeInWords(cause)}));
}

/**
 * @param {Part[]} parts
 * @param {number} whole In seconds.
 */
function partsAsLines(parts, whole) {
  return parts.map(({seconds, words}) => {
    const bar = element("span");
    bar.style.width = formatShare(Math.min(1, seconds / whole));
    return element("div", "cause", element("span", "share", bar),
                   element("span", "", element("b", "", formatTime(seconds)), " ", ...words));
  });
}

/**
 * The notable parts, and what they leave.
 * @param {Part[]} parts The longest first.
 * @param {number} whole In seconds.
 * @param {string} restInWords
 */
function accountFor(parts, whole, restInWords) {
  const notable = notableParts(parts, whole);
  const rest = whole - sum(notable.map(({seconds}) => seconds));
  if (rest >= notableShare * whole) notable.push({seconds: rest, words: [restInWords]});
  return partsAsLines(notable, whole);
}

/**
 * @param {SlowDrainSnapshot} drain
 * @returns {Content}
 */
function explainDrain({causes, seconds}) {
  return accountFor(causesAsParts(causes), seconds, "not attributed to one cause");
}

/**
 * The spans divide the tick. The causes lie inside them, so they stand apart.
 * @param {SlowTickSnapshot} tick
 * @returns {Content}
 */
function explainTick({spans, causes, seconds, self_seconds: outside}) {
  /** @type {Part[]} */
  const parts = spans.map((span) =>
    ({seconds: span.self_seconds, words: ["in the span ", named(span.name), timesInWords(span.runs)]}));
  parts.push({seconds: outside, words: ["outside of every span"]});
  const lines = accountFor(parts.sort((a, b) => b.seconds - a.seconds), seconds, "in smaller parts");
  const inside = causesAsParts(causes).filter((part) => part.seconds >= notableShare * seconds);
  if (inside.length === 0) return lines;
  const insideLines = partsAsLines(inside.slice(0, mostParts), seconds);
  return [...lines, element("div", "inside", "of which", ...insideLines)];
}

/**
 * Made from its fields, because in `message` a player's name could reorder the sentence.
 * @param {StallSnapshot} stall
 * @returns {Content}
 */
function explainStall(stall) {
  const {kind, what, connection, span} = stall;
  const player = connection ? [" for ", ...playerInWords(connection, stall.connection_name)] : [];
  const words = new Map([
    ["handler", causeInWords({...stall, handler: what, runs: 1})],
    ["tick", ["in the game's own code"]],
    ["not_draining", ["not calling drain() while work waits"]],
    ["codec", ["in the codec stage ", named(what), ...player]],
  ]).get(kind);
  if (!words) return [named(stall.message)];
  const inside = span ? [", inside ", named(span)] : [];
  return [kind === "codec" ? "Loop " : "Site ", named(stall.where), ": ", ...words, ...inside];
}
