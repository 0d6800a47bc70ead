// The button that saves a timeline.
/* exported offerTimeline */
"use strict";

/** @param {string} trace */
function saveTimeline(trace) {
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([trace], {type: "application/json"}));
  link.download = `tickferry-timeline-${new Date().toISOString().slice(0, 19).replace(/:/g, "")}Z.json`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);  // the browser reads it after the click
  return link.download;
}

/**
 * @param {Server} server
 * @returns {Promise<[string, string]>} How it went, and the style for that.
 */
async function fetchTimeline(server) {
  try {
    const name = saveTimeline(await server.get("timeline", 90));  // a recording lasts up to a minute
    return [`Saved ${name}. Open it in Perfetto.`, "good"];
  } catch (error) {
    let reason = /** @type {Error} */ (error).message;
    if (error instanceof Refusal && error.status === 429) reason = "Another client is recording; try again.";
    return [`No timeline was saved. ${reason}`, "warning"];
  }
}

/** @param {Server} server */
function offerTimeline(server) {
  const button = byId("timeline");
  const note = byId("timeline-note");
  const label = String(button.textContent);
  let fading = 0;
  button.addEventListener("click", () => {
    if (button.hasAttribute("aria-disabled")) return;
    button.setAttribute("aria-disabled", "true");  // "disabled" would take the focus away
    setText(button, "Recording…");
    setText(note, "");
    clearTimeout(fading);
    fetchTimeline(server).then(([outcome, style]) => {
      button.removeAttribute("aria-disabled");
      setText(button, label);
      note.className = `banner ${style}`;
      setText(note, outcome);
      fading = setTimeout(() => setText(note, ""), 10000);
    });
  });
}
