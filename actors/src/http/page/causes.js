// Says in words what took the time of a slow drain.
/* exported explainDrain */
"use strict";

const mostCauses = 3;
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
 * Names stand in <bdi>, so that one written from right to left cannot reorder the sentence.
 * @param {DrainCause} cause
 */
function causeInWords(cause) {
  const work = builtInWork.get(cause.handler);
  /** @type {Content} */
  const words = work ? [work] : ["in the handler ", element("bdi", "", cause.handler)];
  if (cause.type_name) words.push(" packet type ", element("bdi", "", cause.type_name));
  else if (["packets", "receive_hooks", "send_hooks"].includes(cause.handler)) words.push(" various packets");
  if (cause.connection !== 0) {
    const link = cause.handler === "send_hooks" ? "to" : cause.type_name ? "from" : "for";
    const name = cause.connection_name || "connection";
    words.push(` ${link} `, element("bdi", "", name), ` #${cause.connection}`);
  }
  if (cause.runs > 1) words.push(`, ${formatCount(cause.runs)} times`);
  return words;
}

/**
 * @param {SlowDrainSnapshot} drain
 * @returns {Content}
 */
function explainDrain(drain) {
  const notable = notableShare * drain.seconds;
  const causes = drain.causes.filter((cause, i) => i === 0 || cause.seconds >= notable).slice(0, mostCauses);
  const parts = causes.map((cause) => ({seconds: cause.seconds, words: causeInWords(cause)}));
  const rest = drain.seconds - sum(causes.map((cause) => cause.seconds));
  if (rest >= notable) parts.push({seconds: rest, words: ["not attributed to one cause"]});
  return parts.map(({seconds, words}) => {
    const bar = element("span");
    bar.style.width = formatShare(Math.min(1, seconds / drain.seconds));
    return element("div", "cause", element("span", "share", bar),
                   element("span", "", element("b", "", formatTime(seconds)), " ", ...words));
  });
}
