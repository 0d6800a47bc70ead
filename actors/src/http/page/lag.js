// The tables of what was slow: stalls, ticks, drains and spans.
/* exported drawLag */
"use strict";

/**
 * @template {{unix_seconds: number, age_seconds: number, seconds: number}} Row
 * @param {(row: Row) => string} mainCause
 * @param {(row: Row) => Content} explain
 * @returns {Column<Row>[]}
 */
function lagColumns(mainCause, explain) {
  return [
    {
      title: "Ended",
      key: (row) => row.unix_seconds,
      show: (row) => [element("span", "", formatMoment(row.unix_seconds)), " ",
                      element("span", "note", `${formatAge(row.age_seconds)} ago`)],
      style: "number when",
    },
    numberColumn("Took", (row) => row.seconds, formatTime),
    {title: "What took the time", key: mainCause, show: explain, style: "prose"},
  ];
}

/** @type {Column<StallSnapshot>[]} */
const endedStallColumns = lagColumns((stall) => `${stall.kind} ${stall.what}`, explainStall);

/** @type {Column<SlowTickSnapshot>[]} */
const slowTickColumns = [
  ...lagColumns(({spans: [first]}) => first ? first.name : "", explainTick),
  numberColumn("Tick", (tick) => tick.tick, String, "minor"),
  textColumn("Site", (tick) => tick.site, "minor"),
];

/** @type {Column<SlowDrainSnapshot>[]} */
const slowDrainColumns = [
  ...lagColumns(({causes: [first]}) =>
    first ? `${first.handler} ${first.type_name} ${first.connection_name}` : "", explainDrain),
  numberColumn("Items", (drain) => drain.drained, formatCount, "minor"),
  textColumn("Site", (drain) => drain.site, "minor"),
];

/** @type {Column<SpanSnapshot & {site: string}>[]} */
const spanColumns = [
  textColumn("Name", (span) => span.name, "name"),
  numberColumn("Busy", (span) => span.busy_share, formatShare),
  numberColumn("Longest", (span) => span.max_seconds, formatTime),
  numberColumn("Mean", (span) => span.seconds / span.runs, formatTime),
  numberColumn("Own time", (span) => span.self_seconds, formatTime),
  numberColumn("In all", (span) => span.seconds, formatTime),
  numberColumn("Runs", (span) => span.runs, formatCount),
  textColumn("Site", (span) => span.site),
];

const endedStallTable = new Table(byId("ended-stalls"), endedStallColumns, "Ended");
const slowTickTable = new Table(byId("slow-ticks"), slowTickColumns, "Ended");
const slowDrainTable = new Table(byId("slow-drains"), slowDrainColumns, "Ended");
const spanTable = new Table(byId("spans"), spanColumns, "Own time");

/** @param {Snapshot} snapshot */
function drawLag(snapshot) {
  byId("ended-stalls").hidden = snapshot.ended_stalls.length === 0;
  endedStallTable.show(snapshot.ended_stalls);
  byId("slow-ticks").hidden = !snapshot.sites.some((site) => site.ticks > 0);
  slowTickTable.show(snapshot.slow_ticks, "No slow tick has ended since the server started.");
  slowDrainTable.show(snapshot.slow_drains, "No slow drain has ended since the server started.");
  const spans = snapshot.sites.flatMap((site) => site.spans.map((span) => ({...span, site: site.name})))
      .filter((span) => span.runs > 0);
  byId("spans").hidden = spans.length === 0;
  spanTable.show(spans);
}
