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

async function fetchTimeline() {
  try {
    const trace = await request("timeline", {patience: 90});  // a recording lasts up to a minute
    parseAnswer(trace, "a timeline", "traceEvents");
    notify("good", `Saved ${saveTimeline(trace)}. Open it in Perfetto.`);
  } catch (error) {
    let reason = /** @type {Error} */ (error).message;
    if (error instanceof Refusal && error.status === 429) reason = "Another client is recording; try again.";
    notify("warning", `No timeline was saved. ${reason}`);
  }
}

function offerTimeline() {
  const button = byId("timeline");
  const label = String(button.textContent);
  button.addEventListener("click", () => {
    if (button.hasAttribute("aria-disabled")) return;
    button.setAttribute("aria-disabled", "true");  // "disabled" would take the focus away
    setText(button, "Recording…");
    notify("good");
    fetchTimeline().then(() => {
      button.removeAttribute("aria-disabled");
      setText(button, label);
    });
  });
}
