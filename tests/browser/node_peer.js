// Runs player.js on node-datachannel. Each line of input is a call, and each line of output its outcome.
// Usage: node_peer.js BIND_ADDRESS
import {createRequire} from "module";
import {createInterface} from "readline";
import * as player from "./player.js";

const load = createRequire(`${process.env.NODE_PATH}/`);
const polyfill = load("node-datachannel/polyfill");

globalThis.RTCPeerConnection = class extends polyfill.RTCPeerConnection {
  constructor(configuration) {
    super({...configuration, iceServers: [], bindAddress: process.argv[2]});
  }
};

createInterface({input: process.stdin}).on("line", async (line) => {
  const [name, ...values] = JSON.parse(line);
  try {
    console.log(JSON.stringify({value: await player[name](...values)}));
  } catch (error) {
    console.log(JSON.stringify({error: error.stack}));
  }
}).on("close", () => {
  load("node-datachannel").cleanup();
  process.exit();
});
