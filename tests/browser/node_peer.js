// Runs player.js on node-datachannel. Each line of input is a call, and each line of output its outcome.
// Usage: node_peer.js BIND_ADDRESS
import {createRequire} from "module";
import {createInterface} from "readline";
import * as player from "./player.js";

const load = createRequire(`${process.env.NODE_PATH}/`);
const native = load("node-datachannel");
const polyfill = load("node-datachannel/polyfill");

// Once its own close callback has run, node-datachannel discards the messages that it has received and not
// yet given to JavaScript. A browser gives them first. So that callback stays unset, and the close is polled.
function closeAfterMessages(channel) {
  const setOnOpen = channel.onOpen.bind(channel);
  let onClosed = null;
  const watch = () => channel.isOpen() ? setTimeout(watch, 5) : setImmediate(onClosed);
  return Object.defineProperties(channel, {
    onOpen: {value: (onOpen) => setOnOpen(() => (onOpen(), watch()))},
    onClosed: {value: (callback) => onClosed = callback},
  });
}

globalThis.RTCPeerConnection = class extends polyfill.RTCPeerConnection {
  constructor() {
    const settings = {iceServers: [], bindAddress: process.argv[2]};
    const peerConnection = new native.PeerConnection("player", settings);
    const create = peerConnection.createDataChannel.bind(peerConnection);
    Object.defineProperty(peerConnection, "createDataChannel",
                          {value: (...values) => closeAfterMessages(create(...values))});
    super({peerConnection});
  }
};

createInterface({input: process.stdin}).on("line", async (line) => {
  const [name, ...values] = JSON.parse(line);
  try {
    console.log(JSON.stringify({value: await player[name](...values)}));
  } catch (error) {
    console.log(JSON.stringify({error: error.stack}));
  }
}).on("close", () => process.kill(process.pid)); // node-datachannel can crash in its own clean-up
