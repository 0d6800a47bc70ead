// A player that uses only the browser's WebSocket interface, which Node's ws has too.
"use strict";

function check(holds, what) {
  if (!holds) throw new Error(what);
}

function varint(value) {
  return value < 128 ? [value] : [value % 128 + 128, ...varint(value >> 7)];
}

class Reader {
  constructor(bytes) {
    this.rest = bytes;
  }

  take(count) {
    check(count <= this.rest.length, "a frame is cut short");
    const part = this.rest.subarray(0, count);
    this.rest = this.rest.subarray(count);
    return part;
  }

  varint() {
    const [byte] = this.take(1);
    return byte < 128 ? byte : byte - 128 + 128 * this.varint();
  }

  lz4Length(length) {
    for (let more = length === 15 ? 255 : 0; more === 255; length += more) [more] = this.take(1);
    return length;
  }

  lz4Block(size) {
    const out = new Uint8Array(size);
    for (let at = 0; ;) {
      const [token] = this.take(1);
      const literals = this.take(this.lz4Length(token >> 4));
      out.set(literals, at);
      at += literals.length;
      if (this.rest.length === 0) return out;
      const [low, high] = this.take(2);
      for (let left = this.lz4Length(token & 15) + 4; left > 0; --left, ++at) {
        out[at] = out[at - low - 256 * high];
      }
    }
  }
}

// Between a packet and a message. `native` is version 1 of docs/wire-formats.md, compressed and with no key.
const formats = {
  raw: {pack: (packet) => packet, unpack: (message) => [message]},
  native: {
    pack: (packet) => Uint8Array.from([1, 0xff, ...varint(packet.length), ...packet]),
    unpack(message) {
      const frame = new Reader(message);
      const [version, id] = frame.take(2);
      check(version === 1 && (id === 0xff || id === 2), `a frame begins with ${version}, ${id}`);
      const batch = id === 2 ? new Reader(frame.lz4Block(frame.varint())) : frame;
      const packets = [];
      while (batch.rest.length > 0) packets.push(batch.take(batch.varint()));
      return packets;
    },
  },
};

function opened(socket) {
  socket.binaryType = "arraybuffer";
  return new Promise((resolve, reject) => {
    socket.onopen = () => resolve(socket);
    socket.onerror = (event) => reject(new Error(`it did not connect: ${event.message}`));
  });
}

function closed(socket) {
  return new Promise((resolve) => {
    socket.onclose = ({code, reason, wasClean}) => resolve({code, reason, wasClean});
  });
}

/** Checks the echo of each kind of message, and returns how a kick and a close of its own ended. */
async function play(connect, formatName) {
  const format = formats[formatName];
  const socket = await opened(connect());
  const sent = [1, 125, 126, 65535, 65536, 300000].map((size) =>
    Uint8Array.from({length: size}, (_, i) => 255 - i % 251));
  for (const packet of sent) socket.send(format.pack(packet));
  if (formatName === "raw") socket.send(sent[sent.push("{\"name\": \"Zoë 🎲\"}") - 1]);
  socket.send(format.pack(new TextEncoder().encode("kick me")));

  const messages = [];
  socket.onmessage = ({data}) => messages.push(data);
  const kicked = await closed(socket);
  const received = messages.flatMap((data) =>
    typeof data === "string" ? [data] : format.unpack(new Uint8Array(data)));
  check(received.length === sent.length, `${received.length} of ${sent.length} packets came back`);
  sent.forEach((packet, i) => check(String(packet) === String(received[i]), `packet ${i} has changed`));

  const second = await opened(connect(["game.v2", "game.v1"]));
  second.close(4002, "goodbye ✓");
  return {kicked, protocol: second.protocol, left: await closed(second)};
}

/** Shows a token as a page must, and returns how the server ended the connection. */
async function showToken(connect, token) {
  const socket = connect([`bearer.${token}`, "game"]);
  socket.onopen = () => socket.send("kick me");
  return {...await closed(socket), protocol: socket.protocol};
}

if (typeof module !== "undefined") module.exports = {formats, play, showToken};
