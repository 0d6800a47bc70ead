// Stand-ins for a browser's WebSocket, RTCPeerConnection and fetch. A test plays the server through them.
import {connect} from "../../actors/js/tickferry.js";

export const nextTask = () => new Promise((resolve) => setImmediate(resolve));
export const bytes = (hex) => Uint8Array.from(Buffer.from(hex.replace(/ /g, ""), "hex"));
export const hex = (data) => Buffer.from(data).toString("hex");

/** The sockets and channels that the module has made, by label, and the last offer's URL. */
export const made = {};

class Pipe {
  constructor(label) {
    Object.assign(this, {sent: [], bufferedAmount: 0, readyState: "open", OPEN: "open"});
    made[label] = this;
  }

  send(data) {
    this.sent.push(hex(data));
  }

  /** From the server. */
  gets(data) {
    this.onmessage({data: (typeof data === "string" ? bytes(data) : data).slice().buffer});
  }

  close(code, reason) {
    if (this.readyState === "closed") return;
    this.readyState = "closed";
    if (this === made.reliable && !this.isDeaf) made.unreliable.close();
    if (!this.isDeaf) setImmediate(() => this.onclose && this.onclose({code, reason}));
  }
}

globalThis.WebSocket = class extends Pipe {
  constructor() {
    super("socket");
    setImmediate(() => this.onopen());
  }
};

globalThis.RTCPeerConnection = class {
  createDataChannel(label) {
    return new Pipe(label);
  }

  createOffer() {
    return {sdp: ""};
  }

  setLocalDescription() {}

  setRemoteDescription() {
    for (const label of ["farewell", "unreliable", "reliable"]) made[label].onopen();
  }

  close() {}
};

globalThis.fetch = async (url) => {
  made.url = url;
  return {status: 200, text: async () => "v=0\r\na=tickferry-format:native\r\n"};
};

export const BY_SOCKET = {websocket: "wss://localhost"};
export const BY_WEBRTC = {webrtc: "https://localhost"};

/** Connects, and records what the page is given. */
export async function joined(options) {
  const server = await connect(options);
  const packets = [];
  server.onpacket = (packet, channel) => packets.push(channel ? `${channel}:${hex(packet)}` : hex(packet));
  return {server, packets, closed: new Promise((resolve) => server.onclose = resolve)};
}
