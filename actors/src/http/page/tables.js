// What the tables show.
/* exported drawTables */
"use strict";

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} key
 * @param {(value: number) => string} format
 * @returns {Column<Row>}
 */
function numberColumn(title, key, format, style = "") {
  return {title, key, show: (row) => format(key(row)), style: `number ${style}`};
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string} key
 * @returns {Column<Row>}
 */
function textColumn(title, key, style = "") {
  return {title, key, show: key, style};
}

/**
 * For a figure whose 0 means that there is none.
 * @param {(value: number) => string} format
 */
function orDash(format) {
  return (/** @type {number} */ value) => value === 0 ? "–" : format(value);
}

const timeOfDay = new Intl.DateTimeFormat(undefined, {timeStyle: "medium", hourCycle: "h23"});

/** @type {Column<SlowDrainSnapshot>[]} */
const slowDrainColumns = [
  numberColumn("Ended", (drain) => drain.unix_seconds, (seconds) => timeOfDay.format(seconds * 1000)),
  numberColumn("Ago", (drain) => drain.age_seconds, formatAge, "minor"),
  numberColumn("Took", (drain) => drain.seconds, formatTime),
  {
    title: "What took the time",
    key: ({causes: [first]}) => first ? `${first.handler} ${first.type_name} ${first.connection_name}` : "",
    show: explainDrain,
    style: "prose",
  },
  numberColumn("Items", (drain) => drain.drained, formatCount, "minor"),
  textColumn("Site", (drain) => drain.site, "minor"),
];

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

/** @type {Column<ConnectionSnapshot>[]} */
const connectionColumns = [
  textColumn("Name", (peer) => peer.name || `#${peer.id}`, "name"),
  numberColumn("Id", (peer) => peer.id, (id) => `#${id}`, "minor"),
  numberColumn("Out", (peer) => peer.out.wire_bytes_per_second, formatRate),
  numberColumn("In", (peer) => peer.in.wire_bytes_per_second, formatRate),
  numberColumn("Queued", (peer) => peer.out.queued_bytes + peer.in.queued_bytes, formatBytes),
  numberColumn("Compression", (peer) => peer.out.compression_ratio, orDash(formatRatio)),
  numberColumn("Codec time", (peer) => peer.codec_seconds, formatTime),
  numberColumn("Round trip", (peer) => peer.rtt_seconds, orDash(formatTime)),
  numberColumn("Loss", (peer) => peer.loss, formatShare),
  textColumn("State", (peer) => peer.state),
  textColumn("Site", (peer) => peer.site),
  textColumn("Loop", (peer) => peer.loop || "–"),
  textColumn("Address", (peer) => peer.address, "address"),
];

const slowDrainTable = new Table(byId("slow-drains"), slowDrainColumns, "Ended");
const packetTypeTable = new Table(byId("packet-types"), packetTypeColumns, "Bytes out");
const listenerTable = new Table(byId("listeners"), listenerColumns, "Accepted");
const offloadTable = new Table(byId("offload"), offloadColumns, "In all");
const connectionTable = new Table(byId("connections"), connectionColumns, "Out");

/**
 * @param {Snapshot} snapshot
 * @param {string} filter For the connections.
 */
function drawTables(snapshot, filter) {
  slowDrainTable.show(snapshot.slow_drains, "No slow drain has ended since the server started.");
  packetTypeTable.show(snapshot.packet_types, "No packet has been sent or received yet.");
  byId("listeners").hidden = snapshot.listeners.length === 0;
  listenerTable.show(snapshot.listeners, "");
  byId("offload").hidden = snapshot.offload.submitted === 0;
  setText(byId("offload-load"), describeOffload(snapshot.offload));
  offloadTable.show(snapshot.offload.jobs.filter((job) => job.runs > 0), "No job has returned yet.");

  const all = snapshot.connections;
  const wanted = filter.trim().toLowerCase();
  const matching = all.filter((peer) =>
    `${peer.name} #${peer.id} ${peer.site} ${peer.loop} ${peer.address}`.toLowerCase().includes(wanted));
  byId("connections").classList.toggle("without-addresses", !all.some((peer) => peer.address));
  const whenEmpty = all.length > 0 ? "No connection matches the filter." : "No connection is open.";
  connectionTable.show(matching, whenEmpty);
}
