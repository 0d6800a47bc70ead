// What an operator can do to a connection or a listener.
/* exported actOn, offerActionsOn, stopRecording, stopListener */
"use strict";

const playerDialog = /** @type {HTMLDialogElement} */ (byId("player"));

/** @type {{recordings: RecordingSnapshot[], began: number}} */
let actedOn = {recordings: [], began: 0};

/**
 * @param {Snapshot} snapshot The one that is shown.
 * @param {number} began When its run began.
 */
function actOn({recordings}, began) {
  actedOn = {recordings, began};
}

/**
 * @param {ConnectionSnapshot} peer
 * @param {number} began
 */
function closeConnection({id, name}, began) {
  act({
    question: ["Close the connection of ", ...playerInWords(id, name), "?"],
    verb: "Close connection",
    warning: "This cannot be undone, though the player may connect again.",
    needsReason: true,
    method: "POST",
    path: `connections/${id}/close`,
    field: "outcome",
    done: ["Closing ", ...playerInWords(id, name), "."],
    began,
  });
}

/**
 * @param {ConnectionSnapshot} peer
 * @param {number} began
 */
function startRecording({id, name}, began) {
  act({
    question: ["Record ", ...playerInWords(id, name), "?"],
    verb: "Start recording",
    method: "POST",
    path: `recordings/${id}`,
    field: "state",
    done: ["Recording ", ...playerInWords(id, name), "."],
    began,
  });
}

/** @param {number} id The connection's. */
function stopRecording(id, began = actedOn.began) {
  act({
    question: [`Stop recording connection #${id}?`],
    verb: "Stop recording",
    method: "DELETE",
    path: `recordings/${id}`,
    field: "state",
    done: [`Stopped recording connection #${id}.`],
    began,
  });
}

/** @param {ListenerSnapshot} listener */
function stopListener({name}) {
  act({
    question: ["Stop ", named(name), " from accepting?"],
    verb: "Stop accepting",
    warning: "New players are refused, and those who have connected stay. This page cannot undo it.",
    method: "POST",
    path: `listeners/${encodeURIComponent(name)}/stop`,
    field: "outcome",
    done: [named(name), " no longer accepts."],
    began: actedOn.began,
  });
}

/**
 * The dialog holds on to this connection, whatever becomes of its row.
 * @param {ConnectionSnapshot} peer
 */
function offerActionsOn(peer) {
  const {recordings, began} = actedOn;
  const isRecorded = recordings.some((each) => each.connection === peer.id && each.state === "recording");
  const facts = {
    "Transport": peer.transport,
    "Listener": peer.listener,
    "Round trip": orDash(formatTime)(peer.rtt_seconds),
    "Loss": formatLoss(peer),
    "Site": peer.site,
    "Address": peer.address,
  };
  setContent(byId("player-title"), playerInWords(peer.id, peer.name));
  setContent(byId("player-facts"), Object.entries(facts).filter(([, text]) => text).map(([title, text]) =>
    element("div", "", element("dt", "", title), element("dd", "", named(text)))));
  setText(byId("player-record"), isRecorded ? "Stop recording" : "Start recording");
  byId("player-record").onclick = () => {
    playerDialog.close();
    if (isRecorded) stopRecording(peer.id, began);
    else startRecording(peer, began);
  };
  byId("player-close").onclick = () => {
    playerDialog.close();
    closeConnection(peer, began);
  };
  playerDialog.showModal();
}

byId("player-cancel").addEventListener("click", () => playerDialog.close());
