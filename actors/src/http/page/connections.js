// The table of connections, which may hold only the heaviest.
/* exported drawConnections */
"use strict";

/** @type {Column<ConnectionSnapshot>[]} */
const connectionColumns = [
  {
    title: "Name",
    key: (peer) => peer.name || `#${peer.id}`,
    // Where there is no room for the column of ids, the id stands here: names need not differ.
    show: ({id, name}) => name ? [named(name), element("span", "note narrow", ` #${id}`)] : [`#${id}`],
    style: "name",
    press: offerActionsOn,
  },
  numberColumn("Id", (peer) => peer.id, (id) => `#${id}`, "minor"),
  numberColumn("Out", (peer) => peer.out.wire_bytes_per_second, formatRate),
  numberColumn("In", (peer) => peer.in.wire_bytes_per_second, formatRate),
  textColumn("Transport", (peer) => peer.transport || "–"),
  numberColumn("Round trip", (peer) => peer.rtt_seconds, orDash(formatTime)),
  {...numberColumn("Loss", (peer) => peer.loss, formatShare), show: formatLoss},
  numberColumn("Queued", (peer) => peer.out.queued_bytes + peer.in.queued_bytes, formatBytes),
  numberColumn("Compression", (peer) => peer.out.compression_ratio, orDash(formatRatio)),
  numberColumn("Codec time", (peer) => peer.codec_seconds, formatTime),
  textColumn("State", (peer) => peer.state),
  textColumn("Site", (peer) => peer.site),
  textColumn("Loop", (peer) => peer.loop || "–"),
  textColumn("Address", (peer) => peer.address, "address"),
];

const connectionTable = new Table(byId("connections"), connectionColumns, "Out", (peer) => peer.id);

/**
 * What the server's `find` looks at.
 * @param {ConnectionSnapshot} peer
 */
function searchedTexts(peer) {
  return [peer.name, `#${peer.id}`, peer.loop, peer.address].map((text) => text.toLowerCase());
}

/**
 * Says what the list leaves out, if anything.
 * @param {Snapshot} snapshot
 * @param {string} found The filter that the server applied.
 */
function describeLimit({connections, open_connections: open}, found) {
  if (connections.length < mostConnections || connections.length === open) return "";
  const among = found ? "that match" : `of ${formatCount(open)}`;
  return `Only the ${mostConnections} heaviest ${among} are listed and sorted. The filter searches them all.`;
}

/**
 * @param {Snapshot} snapshot
 * @param {string} found The filter that the server applied.
 * @param {string} filter The one that is wanted now.
 */
function drawConnections(snapshot, found, filter) {
  const {connections, open_connections: open} = snapshot;
  const wanted = filter.toLowerCase();
  const matching = connections.filter((peer) => searchedTexts(peer).some((text) => text.includes(wanted)));
  const isBehind = found !== filter && connections.length < open;
  const limit = isBehind ? "The server has not applied this filter yet." : describeLimit(snapshot, found);
  setText(byId("connections-limit"), limit);
  byId("connections").classList.toggle("without-addresses", !connections.some((peer) => peer.address));

  connectionTable.comesFirst = (peer) => wanted !== "" && searchedTexts(peer).includes(wanted);
  const whenEmpty = open === 0 ? "No connection is open." : "No connection matches the filter.";
  connectionTable.show(matching, isBehind ? "None of those at hand matches." : whenEmpty);
}
