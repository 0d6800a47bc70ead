// Joins the arena, keeps what the server says, and tells it where the player wants to go.
import {connect} from "./tickferry.js";
import {draw, ZONE_SIZE} from "./draw.js";

const KIND = {snapshot: 0, welcome: 1, neighbour: 2, news: 3, walkTo: 6}; // as in ../protocol.hpp

const find = (/** @type {string} */ selector) => /** @type {any} */ (document.querySelector(selector));
/** @type {HTMLCanvasElement} */
const canvas = find("canvas");

/** @type {import("./draw.js").Scene} */
export const scene = {zone: "meadow", me: 0, names: new Map(), players: []};
/** @type {import("./tickferry.js").Connection | null} */
let server = null;
/** @type {Set<string>} */
const keys = new Set();

/** @param {string} text */
function say(text) {
  if (find("#status").textContent !== text) find("#status").textContent = text;
}

/** @param {Uint8Array} packet */
function receive(packet) {
  const view = new DataView(packet.buffer, packet.byteOffset, packet.byteLength);
  const textFrom = (/** @type {number} */ at) => new TextDecoder().decode(packet.subarray(at));
  if (packet[0] === KIND.snapshot) {
    scene.players = [];
    // A browser's snapshots are whole, so it skips the three numbers that deltas need.
    for (let at = 13; at < packet.length; at += 8) {
      const [x, y] = [view.getUint16(at + 4, true), view.getUint16(at + 6, true)];
      scene.players.push({id: view.getUint32(at, true), x, y});
    }
    say(`${scene.players.length} in the ${scene.zone}, over WebRTC`);
    followKeys();
  } else if (packet[0] === KIND.welcome) {
    Object.assign(scene, {me: view.getUint32(1, true), zone: textFrom(5), names: new Map(), players: []});
  } else if (packet[0] === KIND.neighbour) {
    scene.names.set(view.getUint32(1, true), textFrom(5));
  } else if (packet[0] === KIND.news) {
    const line = document.createElement("li");
    line.textContent = textFrom(1); // it has a player's name, which must never become markup
    find("#news").replaceChildren(line, ...[...find("#news").children].slice(0, 2));
  }
}

/** @type {(x: number, y: number, options?: import("./tickferry.js").SendOptions) => void} */
function walkTo(x, y, options = {}) {
  const packet = new DataView(new ArrayBuffer(5));
  packet.setUint8(0, KIND.walkTo);
  [x, y].forEach((value, i) => packet.setUint16(1 + 2 * i, Math.min(Math.max(value, 0), ZONE_SIZE), true));
  if (server) server.send(packet, options);
}

function followKeys() {
  const held = (/** @type {string} */ way) => Number(keys.has(`Arrow${way}`));
  const me = scene.players.find(({id}) => id === scene.me);
  if (!me || keys.size === 0) return;
  // The next snapshot sends another, so this one may be lost.
  walkTo(me.x + 30 * (held("Right") - held("Left")), me.y + 30 * (held("Down") - held("Up")),
         {reliability: "unreliable_sequenced"});
}

/** @param {string} name */
async function join(name) {
  const match = await fetch(`match?${new URLSearchParams({name})}`);
  if (!match.ok) throw new Error(await match.text());
  const {webrtc, token} = await match.json();
  server = await connect({webrtc, token});
  find("form").hidden = true;
  server.onpacket = receive;
  server.onclose = ({cause, text}) => {
    server = null;
    scene.players = [];
    find("form").hidden = false;
    say(`The connection has ended: ${text || cause}`);
  };
}

find("form").onsubmit = async (/** @type {Event} */ event) => {
  event.preventDefault();
  say("Joining…");
  find("button").disabled = true;
  await join(find("input").value).catch((error) => say(`Cannot join: ${error.message}`));
  find("button").disabled = false;
};
canvas.onpointerdown = canvas.onpointermove = ({buttons, offsetX, offsetY}) => {
  const scale = ZONE_SIZE / canvas.clientWidth;
  if (buttons !== 0) walkTo(scale * offsetX, scale * offsetY);
};
window.onkeydown = (event) => {
  if (!server || !event.key.startsWith("Arrow")) return;
  event.preventDefault();
  keys.add(event.key);
};
window.onkeyup = (event) => keys.delete(event.key);
window.onblur = () => keys.clear();

requestAnimationFrame(function paint(time) {
  draw(canvas, scene, time);
  requestAnimationFrame(paint);
});
