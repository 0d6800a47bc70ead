// What a page does with the module, step by step. The same steps run in Chromium and in Node.
import {connect} from "../../actors/js/tickferry.js";
import {check, checkSame, marked, noise, prose, textOf, until} from "./packets.js";

export {playStock} from "./stock_player.js";

let server = null;
let received = [];
let ending = null;

function listen() {
  server.onpacket = (bytes, channel) => {
    check(!ending, "a packet came after the close");
    received.push({bytes, channel});
  };
  server.onclose = (reason) => ending = reason;
}

async function take(count) {
  await until(() => received.length >= count || ending, `${count} packets`);
  check(received.length >= count, `${received.length} of ${count} came before ${JSON.stringify(ending)}`);
  return received.splice(0, count);
}

function checkNumbered(packets) {
  packets.forEach(({bytes}, i) => checkSame(bytes, noise(16000, i), `packet ${i}`));
}

/** Returns how it got in, or the error. */
export async function join(options) {
  try {
    server = await connect({timeout: 60000, ...options});
  } catch ({name, kind, status, message}) {
    return {name, kind, status, message};
  }
  [received, ending] = [[], null];
  listen();
  return {transport: server.transport, fallbackReason: server.fallbackReason};
}

export const closed = () => until(() => ending, "the close");

export function send(text) {
  return server.send(text);
}

export async function ask(text) {
  server.send(text);
  return textOf((await take(1))[0].bytes);
}

/** Sends packets of these sizes at once, and checks what comes back. Returns the channels of the echoes. */
export async function echo(sizes, {compressible = false, channel = 0} = {}) {
  const sent = sizes.map((size, i) => marked((compressible ? prose : noise)(size, size + i)));
  for (const packet of sent) {
    const copy = packet.slice();
    server.send(copy, {channel});
    copy.fill(9); // the caller may use its buffer again
  }
  const echoes = await take(sent.length);
  sent.forEach((packet, i) => checkSame(echoes[i].bytes, packet, `packet ${i}`));
  return [...new Set(echoes.map((each) => each.channel))];
}

/** Sends numbered packets until `count` have come back whole. Returns their numbers, as they came. */
export async function echoLossy(reliability, count, size = 200) {
  const make = (number) => {
    const bytes = marked(noise(size, number), reliability);
    new DataView(bytes.buffer).setUint32(1, number);
    return bytes;
  };
  let next = 0;
  await until(() => {
    if (received.length >= count || ending) return true;
    for (let i = 0; i < 3; ++i) server.send(make(next++), {reliability, channel: 2});
  }, "unreliable echoes");
  return (await take(count)).map(({bytes}) => {
    const number = new DataView(bytes.buffer, bytes.byteOffset).getUint32(1);
    checkSame(bytes, make(number), `packet ${number}`);
    return number;
  });
}

/** Returns how often the game was congested. */
export async function download(count) {
  server.send(`download ${count}`);
  checkNumbered(await take(count));
  return Number(textOf((await take(1))[0].bytes));
}

/** Sends packets that the game only counts. Returns the buffered amount. */
export function upload(count, size) {
  const packet = noise(size, 1);
  packet.set(new TextEncoder().encode("ignore "));
  for (let i = 0; i < count; ++i) check(server.send(packet), `packet ${i} was refused`);
  return server.bufferedAmount;
}

/** The buffered amount, once it has stood still for a hundred looks, or is 0. */
export async function stalled() {
  let [amount, looks] = [-1, 0];
  await until(() => {
    looks = server.bufferedAmount === amount ? looks + 1 : 0;
    amount = server.bufferedAmount;
    return looks === 100 || amount === 0;
  }, "the upload to stall");
  return amount;
}

export const drained = () => until(() => server.bufferedAmount === 0, "the upload to leave");

export async function getKicked(count) {
  server.send(`kick ${count}`);
  await closed();
  check(received.length === count, `${received.length} of ${count} came before ${JSON.stringify(ending)}`);
  checkNumbered(received);
  check(!server.send("late"), "a closed connection took a packet");
  return ending;
}

/** Uploads, and closes in the same task. */
export function leave(code, text, count = 0) {
  upload(count, 16000);
  server.close(code, text);
  check(!server.send("late"), "a closing connection took a packet");
  return closed();
}
