// Carries out an action, once it has been confirmed and there is an operations token.
/* exported act */
"use strict";

/**
 * @typedef {object} Action
 * @property {Content} question
 * @property {string} verb For its button.
 * @property {string} [warning] For one that cannot be undone, which is always confirmed.
 * @property {boolean} [needsReason]
 * @property {string} method
 * @property {string} path
 * @property {string} field One that the server's answer has, and a proxy's own page does not.
 * @property {Content} done
 * @property {number} began When the run began whose figures the operator saw.
 */

/** An uptime that leaves no sample in the answer. */
const neverSeconds = 1e9;
const operationsToken = new Kept("operations token");
const confirmation = /** @type {HTMLDialogElement} */ (byId("confirm"));
const reasonField = /** @type {HTMLInputElement} */ (byId("reason"));
const operationsField = /** @type {HTMLInputElement} */ (byId("operations-token"));

/** @type {Action | null} The one that the dialog is about. */
let proposed = null;
let sending = false;

/** @param {Action} action */
function isCancelled(action) {
  return Boolean(action.warning) && !confirmation.open;
}

/**
 * @param {Action} action
 * @param {string} token
 * @returns {Promise<string>} What went wrong, or nothing.
 */
async function send(action, token) {
  const wrongToken = "That token is wrong.";
  if (!couldBeToken(token)) return wrongToken;
  let sent = false;
  try {
    // Ids start again with the server, so one from an earlier run would be another player's.
    if (!isSameRun(await fetchHistory(neverSeconds), action.began)) {
      return "Nothing was done, because the server has restarted since these figures.";
    }
    if (isCancelled(action)) return "Nothing was done.";
    sent = true;
    const json = action.needsReason ? {reason: reasonField.value.trim()} : undefined;
    const body = await request(action.path, {method: action.method, json, token});
    parseAnswer(body, "the server's", action.field);
    operationsToken.set(token);
    return "";
  } catch (error) {
    const {message} = /** @type {Error} */ (error);
    if (!sent) return `Nothing was done. ${message}`;
    if (!(error instanceof Refusal && error.isCertain)) return `This may or may not be done. ${message}`;
    if (error.status !== 401) return `This was not done. ${message}`;
    operationsToken.set("");
    return wrongToken;
  }
}

/**
 * @param {Action} action
 * @param {string} problem
 */
function propose(action, problem) {
  proposed = action;
  setContent(byId("confirm-title"), action.question);
  setText(byId("confirm-warning"), action.warning || "");
  setText(byId("confirm-problem"), problem);
  setText(byId("confirm-go"), action.verb);
  byId("confirm-go").className = action.warning ? "final" : "";
  reasonField.required = Boolean(action.needsReason);
  operationsField.required = !operationsToken.value;
  byId("reason-label").hidden = !reasonField.required;
  byId("operations-label").hidden = !operationsField.required;
  if (!confirmation.open) confirmation.showModal();
  if (problem && operationsField.required) {
    operationsField.focus();
    operationsField.select();
  }
}

/** @param {Action} action */
function carryOut(action) {
  sending = true;
  byId("confirm-go").setAttribute("aria-disabled", "true");
  send(action, operationsToken.value || operationsField.value.trim()).then((problem) => {
    sending = false;
    byId("confirm-go").removeAttribute("aria-disabled");
    if (problem) return isCancelled(action) ? notify("warning", problem) : propose(action, problem);
    confirmation.close();
    notify("good", ...action.done);
  });
}

/** @param {Action} action */
function act(action) {
  if (sending) return notify("warning", "The last action has not been answered yet.");
  reasonField.value = "";
  if (action.warning || !operationsToken.value) propose(action, "");
  else carryOut(action);
}

byId("confirm-form").addEventListener("submit", (event) => {
  event.preventDefault();
  if (proposed && !sending) carryOut(proposed);
});
byId("confirm-cancel").addEventListener("click", () => confirmation.close());
confirmation.addEventListener("close", () => {
  operationsField.value = "";
});
