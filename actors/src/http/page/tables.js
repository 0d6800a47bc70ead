// The tables of packet types, listeners, offloaded jobs and recordings.
/* exported drawTables */
"use strict";

/** @type {Column<PacketTypeSnapshot>[]} */
const packetTypeColumns = [
  textColumn("Name", (type) => type.name, "name"),
  numberColumn("Type", (type) => type.type, String, "minor"),
  numberColumn("Out", (type) => type.out_bytes_per_second, orDash(formatRate)),
  numberColumn("In", (type) => type.in_bytes_per_second, orDash(formatRate)),
  numberColumn("Handler time", (type) => type.handler_seconds, orDash(formatTime)),
  numberColumn("Bytes out", (type) => type.out_bytes, orDash(formatBytes)),
  numberColumn("Bytes in", (type) => type.in_bytes, orDash(formatBytes)),
  numberColumn("Packets out", (type) => type.out_packets, orDash(formatCount)),
  numberColumn("Packets in", (type) => type.in_packets, orDash(formatCount)),
];

/** @type {Column<ListenerSnapshot>[]} */
const listenerColumns = [
  textColumn("Name", (listener) => listener.name, "name"),
  textColumn("State", (listener) => listener.accepting ? "accepting" : "not accepting"),
  {
    title: "Action",
    key: (listener) => listener.accepting,
    show: (listener) => listener.accepting ? "Stop…" : "",
    style: "",
    press: stopListener,
  },
  numberColumn("Accepted", (listener) => listener.accepted, formatCount),
  numberColumn("Refused", (listener) => listener.refused, formatCount),
  textColumn("URL", (listener) => listener.url),
  textColumn("Site", (listener) => listener.site, "minor"),
];

/** @type {Column<HandlerSnapshot>[]} */
const offloadColumns = [
  textColumn("Name", (job) => job.name, "name"),
  numberColumn("Runs", (job) => job.runs, formatCount),
  numberColumn("Wait p99", (job) => job.wait_p99_seconds, formatTime),
  numberColumn("Run p50", (job) => job.run_p50_seconds, formatTime),
  numberColumn("Run p99", (job) => job.run_p99_seconds, formatTime),
  numberColumn("Longest", (job) => job.run_max_seconds, formatTime),
  numberColumn("In all", (job) => job.run_total_seconds, formatTime),
];

/** @param {OffloadSnapshot} pool */
function describeOffload(pool) {
  const longest = pool.running && `, the longest in ${pool.running} for ${formatTime(pool.running_seconds)}`;
  const oldest = pool.depth > 0 ? `, the oldest for ${formatTime(pool.oldest_wait_seconds)}` : "";
  const ended = pool.outcomes.filter(({count}) => count > 0)
      .map(({outcome, count}) => `${formatCount(count)} ${outcome}`);
  return `Busy threads: ${pool.busy_threads} of ${pool.max_threads}${longest}. ` +
      `Waiting: ${formatCounted(pool.depth, "job")}${oldest}. Outcomes: ${ended.join(", ") || "none yet"}.`;
}

/** @type {Column<RecordingSnapshot>[]} */
const recordingColumns = [
  textColumn("Connection", (recording) => `#${recording.connection}`),
  textColumn("State", (recording) => recording.state),
  {
    title: "Action",
    key: (recording) => recording.state,
    show: (recording) => recording.state === "recording" ? "Stop" : "",
    style: "",
    press: (recording) => stopRecording(recording.connection),
  },
  numberColumn("Size", (recording) => recording.bytes, formatBytes),
  numberColumn("Packets", (recording) => recording.packets, formatCount),
  {
    title: "Files on the server",
    key: (recording) => recording.out_file,
    show: ({error, out_file: sent, in_file: received}) =>
      [error, sent, received].filter(Boolean).map((text) => element("div", "", named(text))),
    style: "",
  },
];

const packetTypeTable = new Table(byId("packet-types"), packetTypeColumns, "Bytes out");
const listenerTable = new Table(byId("listeners"), listenerColumns, "Name", (listener) => listener.name);
const offloadTable = new Table(byId("offload"), offloadColumns, "In all");
const recordingTable = new Table(byId("recordings"), recordingColumns, "Connection", (each) => each.out_file);

/** @param {Snapshot} snapshot */
function drawTables(snapshot) {
  packetTypeTable.show(snapshot.packet_types, "No packet has been sent or received yet.");
  byId("listeners").hidden = snapshot.listeners.length === 0;
  listenerTable.show(snapshot.listeners);
  byId("offload").hidden = snapshot.offload.submitted === 0;
  setText(byId("offload-load"), describeOffload(snapshot.offload));
  offloadTable.show(snapshot.offload.jobs.filter((job) => job.runs > 0), "No job has returned yet.");
  byId("recordings").hidden = snapshot.recordings.length === 0;
  recordingTable.show(snapshot.recordings);
}
