// The fields of tickferry/snapshot.hpp that the page reads. Only the type check uses this file.

interface Flow {
  queued_bytes: number;
  wire_bytes_per_second: number;
  compression_ratio: number;
}

interface Connection {
  id: number;
  name: string;
  site: string;
  state: string;
  loop: string;
  address: string;
  out: Flow;
  in: Flow;
  codec_seconds: number;
  rtt_seconds: number;
  loss: number;
}

interface Site {
  name: string;
  depth: number;
  waiting_batches: number;
  drain_seconds: number;
  busy_drains: number;
  drain_times: {up_to_seconds: number, count: number}[];
}

interface DrainCause {
  handler: string;
  type_name: string;
  connection: number;
  connection_name: string;
  runs: number;
  seconds: number;
}

interface SlowDrain {
  site: string;
  age_seconds: number;
  unix_seconds: number;
  seconds: number;
  drained: number;
  causes: DrainCause[];
}

interface PacketType {
  type: number;
  name: string;
  out_packets: number;
  out_bytes: number;
  out_bytes_per_second: number;
  in_packets: number;
  in_bytes: number;
  in_bytes_per_second: number;
  handler_seconds: number;
}

interface Snapshot {
  uptime_seconds: number;
  stalls: {kind: string, seconds: number, message: string}[];
  loops: {name: string, busy_seconds: number}[];
  sites: Site[];
  queued: {send_bytes: number};
  out: {wire_bytes: number};
  in: {wire_bytes: number};
  packet_types: PacketType[];
  slow_drains: SlowDrain[];
  connections: Connection[];
}
