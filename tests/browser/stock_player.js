// A player that has only RTCPeerConnection and fetch, for a listener with the format "raw".
import {check, checkSame, marked, noise, textOf, until} from "./packets.js";

/** `role` is the DTLS role that the offer names. `labels` are the channels that it opens. */
export async function playStock(url, role, labels) {
  const peer = new RTCPeerConnection({iceServers: []});
  const received = [];
  const channels = {};
  for (const label of labels) {
    const options = label === "unreliable" ? {ordered: false, maxRetransmits: 0} : {};
    channels[label] = peer.createDataChannel(label, options);
    channels[label].binaryType = "arraybuffer";
    channels[label].onmessage = ({data}) => received.push({label, bytes: new Uint8Array(data)});
  }
  const {reliable, unreliable = reliable} = channels;
  const offer = await peer.createOffer();
  await peer.setLocalDescription(offer);
  const body = offer.sdp.replace("a=setup:actpass", `a=setup:${role}`);
  const headers = {"Content-Type": "application/sdp"};
  const sdp = await (await fetch(`${url}/offer`, {method: "POST", headers, body})).text();
  await peer.setRemoteDescription({type: "answer", sdp});
  await until(() => labels.every((label) => channels[label].readyState === "open"), "the channels to open");

  const sent = [1, 2, 1100, 1200, 16384, 65536, 262144].map((size) => marked(noise(size, size)));
  for (const packet of sent) reliable.send(packet);
  reliable.send("");
  reliable.send("Zoë 🎲");
  await until(() => received.length > sent.length, "the echoes");
  sent.forEach((packet, i) => checkSame(received[i].bytes, packet, `packet ${i}`));
  check(textOf(received[sent.length].bytes) === "Zoë 🎲", "the text has changed");

  const lossy = marked(noise(500, 1), "unreliable");
  const echo = await until(() => received[sent.length + 1] || unreliable.send(lossy), "an unreliable echo");
  checkSame(echo.bytes, lossy, "the unreliable packet");

  reliable.close();
  await until(() => reliable.readyState === "closed", "the channel to close");
  peer.close();
  return {serverRole: /a=setup:(\w+)/.exec(sdp)[1], unreliableCameOn: echo.label};
}
