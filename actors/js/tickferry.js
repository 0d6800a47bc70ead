// Connects a web page to a tickferry server: by WebRTC, or else by WebSocket. tickferry.d.ts describes the
// interface. It is one file, so that a page needs no bundler.

/**
 * @typedef {import("./tickferry").CloseReason} CloseReason
 * @typedef {import("./tickferry").ConnectError} ConnectError
 * @typedef {import("./tickferry").Connection} Connection
 * @typedef {Required<import("./tickferry").ConnectOptions>} Settings
 * @typedef {Required<import("./tickferry").SendOptions>} Lane
 *
 * @typedef {object} Link A transport that has connected. It carries frames, or under "raw", packets.
 * @property {Connection["transport"]} transport
 * @property {() => number} buffered
 * @property {(frame: Uint8Array, lane: Lane) => void} send
 * @property {(code: number, text: string) => void} close Delivers what was sent, and then reports its end.
 * @property {() => void} drop Lets go of everything at once.
 *
 * @typedef {object} Receiver What a link reports to.
 * @property {(decode: () => void) => void} guard Ends the connection if `decode` throws.
 * @property {(frame: Uint8Array, channel: number) => void} frame
 * @property {(reason: CloseReason) => void} end
 */

const KiB = 1024;
const MiB = 1024 * KiB;
const MAX_MESSAGE = 256 * KiB;
const MAX_CLOSE_TEXT = 123; // what a WebSocket's close frame holds
const CUT_RELIABLE = 64 * KiB;
const CUT_UNRELIABLE = 1100; // with all headers, it fits one datagram
const CUT_PACKETS = 800;
const STALE_BACKLOG = 256 * KiB; // behind this much, an unreliable packet would be too late to be of use
const CHANNEL_BACKLOG = MiB; // a data channel fails if it is given too much, so the rest waits here
const VIEW_COST = 64; // what a small array takes beside its bytes
const FAREWELL_WAIT = 1000; // ms, for a farewell that the close has passed

// The first byte of a native message over WebRTC.
const MORE = 0x80;
const SEQUENCED = 0x40;
const RESERVED = 0x20;
const CHANNEL = 0x1f;

const encoder = new TextEncoder();
const decoder = new TextDecoder();

// Bytes and frames

/** @param {ArrayBuffer | ArrayBufferView | string} data */
function bytesOf(data) {
  if (typeof data === "string") return encoder.encode(data);
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  throw new TypeError("a packet is an ArrayBuffer, a view of one, or a string");
}

/** @param {ArrayLike<number>[]} parts */
function join(parts) {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

/** @type {(number: number) => number[]} */
const varint = (number) => number < 0x80 ? [number] : [number & 0x7f | 0x80, ...varint(number >>> 7)];

/** @param {number} number */
const bigEndian = (number) => [24, 16, 8, 0].map((shift) => number >>> shift & 0xff);

/** Throws where the bytes run out. */
class Reader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  get left() {
    return this.bytes.length - this.at;
  }

  /** @param {number} count */
  skip(count) {
    if (count > this.left) throw new Error("a frame is cut short");
    this.at += count;
    return this.at - count;
  }

  /** @param {number} count */
  take(count) {
    return this.bytes.subarray(this.skip(count), this.at);
  }

  byte() {
    return this.bytes[this.skip(1)];
  }

  bigEndian() {
    return this.take(4).reduce((number, byte) => number * 256 + byte, 0);
  }

  varint() {
    for (let number = 0, scale = 1; scale <= 2 ** 28; scale *= 0x80) {
      const byte = this.byte();
      number += (byte & 0x7f) * scale;
      if (byte < 0x80) return number;
    }
    throw new Error("a length has over 5 bytes");
  }
}

/**
 * Expands the LZ4 block that is left in `block`.
 * @param {Reader} block
 * @param {number} size
 */
function expand(block, size) {
  const damaged = () => new Error("a frame's LZ4 block is damaged");
  /** @param {number} nibble */
  const lengthFrom = (nibble) => {
    let length = nibble;
    for (let more = nibble === 15; more;) {
      const byte = block.byte();
      length += byte;
      more = byte === 255;
    }
    return length;
  };
  if (size > 255 * block.left) throw damaged(); // no block grows more, so a small lie allocates nothing
  const out = new Uint8Array(size);
  let at = 0;
  for (;;) {
    const token = block.byte();
    const literals = block.take(lengthFrom(token >> 4));
    if (at + literals.length > size) throw damaged();
    out.set(literals, at);
    at += literals.length;
    if (block.left === 0) break;
    const distance = block.byte() + 256 * block.byte();
    const end = at + 4 + lengthFrom(token & 15);
    if (distance === 0 || distance > at || end > size) throw damaged();
    for (; at < end; ++at) out[at] = out[at - distance]; // a match may overlap what it writes
  }
  if (at !== size) throw damaged();
  return out;
}

/**
 * The packets of a native frame. It is checked as a whole, so a bad one gives none.
 * @param {Uint8Array} frame
 * @param {Settings} settings
 */
function unpack(frame, {maxBatch, maxPackets}) {
  if (frame[0] !== 0x01 || (frame[1] !== 0xff && frame[1] !== 0x02)) {
    throw new Error("a message is no native frame: connect with format \"raw\" if the listener has that, " +
                    "and give a WebSocket listener no identity");
  }
  const payload = new Reader(frame.subarray(2));
  const compressed = frame[1] === 0x02;
  const size = compressed ? payload.varint() : payload.left;
  if (size > maxBatch) throw new Error(`a batch of ${size} bytes exceeds maxBatch = ${maxBatch}`);
  const batch = compressed ? new Reader(expand(payload, size)) : payload;
  const packets = [];
  while (batch.left > 0) {
    const packet = batch.take(batch.varint());
    if (packet.length === 0) throw new Error("a batch holds an empty packet");
    if (packets.push(packet) > maxPackets) throw new Error(`a batch exceeds maxPackets = ${maxPackets}`);
  }
  return packets;
}

// Native frames as the messages of a data channel

/** Returns a function that cuts a frame into messages. */
function cutter() {
  let counter = 0;
  return (/** @type {Uint8Array} */ frame, /** @type {Lane} */ {reliability, channel}) => {
    const sequenced = reliability === "unreliable_sequenced";
    if (sequenced) counter = (counter + 1) >>> 0;
    const number = sequenced ? bigEndian(counter) : [];
    const room = MAX_MESSAGE - 1 - number.length;
    const messages = [];
    for (let at = 0; at < frame.length; at += room) {
      const head = (at + room < frame.length ? MORE : 0) | (sequenced ? SEQUENCED : 0) | channel;
      messages.push(join([[head], number, frame.subarray(at, at + room)]));
    }
    return messages;
  };
}

/**
 * Returns a function that takes messages, and reports each frame that is whole and not overtaken.
 * @param {Settings} settings
 * @param {Receiver} receiver
 */
function joiner({maxBatch}, receiver) {
  /** @type {Uint8Array[]} */
  let pieces = [];
  let held = 0;
  /** @type {Map<number, number>} */
  const newest = new Map();
  return (/** @type {Uint8Array} */ bytes, /** @type {boolean} */ reliable) => {
    const message = new Reader(bytes);
    const head = message.byte();
    if (head & RESERVED || (head & MORE && !reliable)) throw new Error(`a message has the bad head ${head}`);
    const counter = head & SEQUENCED ? message.bigEndian() : null;
    let frame = message.take(message.left);
    if (reliable && (head & MORE || pieces.length > 0)) {
      pieces.push(frame);
      held += Math.max(frame.length, VIEW_COST);
      // The margin is for a batch that compression made larger.
      if (held > 1.01 * maxBatch + KiB) throw new Error(`a frame's pieces exceed maxBatch = ${maxBatch}`);
      if (head & MORE) return;
      [frame, pieces, held] = [join(pieces), [], 0];
    }
    const channel = head & CHANNEL;
    if (counter !== null) {
      const last = newest.get(channel);
      if (last !== undefined && (counter - last | 0) <= 0) return;
      newest.set(channel, counter);
    }
    receiver.frame(frame, channel);
  };
}

// The transports

/** @type {(kind: ConnectError["kind"], message: string, status?: number) => ConnectError} */
function connectError(kind, message, status = 0) {
  return Object.assign(new Error(message), {name: /** @type {const} */ ("ConnectError"), kind, status});
}

/** @param {unknown} error */
const messageOf = (error) => error instanceof Error ? error.message : String(error);

/**
 * Posts the offer, and takes the answer. The server needs none of our candidates, so none is waited for.
 * @param {RTCPeerConnection} peer
 * @param {Settings} settings
 * @param {AbortSignal} signal
 */
async function negotiate(peer, {webrtc, token, format}, signal) {
  const offer = await peer.createOffer();
  await peer.setLocalDescription(offer);
  const url = new URL(webrtc);
  url.pathname = url.pathname.replace(/\/(offer)?$|$/, "/offer");
  const headers = {"Content-Type": "application/sdp", ...token && {Authorization: `Bearer ${token}`}};
  const response = await fetch(url.href, {
    method: "POST", body: offer.sdp, headers, signal, credentials: "omit", redirect: "error",
  }).catch(() => {
    throw new Error(`${url.origin} is down, has a bad certificate, or lacks this page in its origins`);
  });
  const sdp = await response.text();
  const {status} = response;
  const words = sdp.slice(0, 200).trim();
  // The other listener would say the same.
  if ([401, 403, 503].includes(status)) throw connectError("refused", `the server refused: ${words}`, status);
  if (status !== 200) throw new Error(`the offer got the status ${status}: ${words}`);
  const [, served] = /^a=tickferry-format:(\w+)/m.exec(sdp) || [];
  if (!served) throw new Error(`${url.origin} is not a webrtc:// listener`);
  if (served !== format) {
    throw connectError("wrong_format", `the listener's format is "${served}", and this page's "${format}"`);
  }
  await peer.setRemoteDescription({type: "answer", sdp});
}

/**
 * @param {RTCPeerConnection} peer
 * @param {RTCDataChannel[]} channels
 * @param {Settings} settings
 * @returns {Promise<void>}
 */
function openChannels(peer, channels, settings) {
  const request = new AbortController();
  /** @type {number[]} */
  const timers = [];
  /** @type {Promise<void>} */
  const opening = new Promise((resolve, reject) => {
    const giveUp = (/** @type {number} */ ms) => reject(new Error(peer.signalingState === "stable"
      ? `it did not connect within ${ms} ms; UDP may be blocked, or the listener may need \`advertise\``
      : `the offer got no answer within ${ms} ms`));
    timers.push(setTimeout(() => giveUp(settings.timeout), settings.timeout));
    // Once DTLS is up, the server may use the token up at any moment, and the fallback would be refused.
    const hurry = () => peer.connectionState === "connected" || giveUp(settings.fallbackAfter);
    if (settings.websocket) timers.push(setTimeout(hurry, settings.fallbackAfter));
    peer.onconnectionstatechange = () => {
      if (peer.connectionState === "failed") reject(new Error("ICE or DTLS failed"));
    };
    // Events, and not states: a server that closes at once has still connected, and its words must be heard.
    let unopened = channels.length;
    for (const channel of channels) {
      channel.onopen = () => --unopened === 0 && resolve();
      channel.onclose = () => reject(new Error("the server closed the connection before it was open"));
    }
    negotiate(peer, settings, request.signal).catch(reject);
  });
  return opening.finally(() => {
    timers.forEach((timer) => clearTimeout(timer));
    request.abort();
  });
}

/**
 * A channel that is closing gives no more messages, and it stays so if the server's last datagram is lost.
 * @param {RTCDataChannel} channel
 */
const isShut = ({readyState}) => readyState === "closing" || readyState === "closed";

/** @type {(settings: Settings, receiver: Receiver) => Promise<Link>} */
async function openWebRtc(settings, receiver) {
  if (typeof RTCPeerConnection === "undefined") throw new Error("this browser has none");
  const peer = new RTCPeerConnection({iceServers: []});
  // The server takes the player when `reliable` opens, so that one is last.
  const farewell = peer.createDataChannel("farewell");
  const unreliable = peer.createDataChannel("unreliable", {ordered: false, maxRetransmits: 0});
  const reliable = peer.createDataChannel("reliable");
  const channels = [farewell, unreliable, reliable];
  const raw = settings.format === "raw";
  const cut = cutter();
  const take = joiner(settings, receiver);

  /** @type {Uint8Array[]} */
  const waiting = [];
  let waitingBytes = 0;
  /** @type {Uint8Array | null} Our farewell, until all before it has left. */
  let lastWords = null;
  let hasLeft = false;
  let failure = "the link was lost";
  /** @type {CloseReason | null} The server's farewell. */
  let parting = null;
  /** @type {number[]} */
  const timers = [];

  const end = () => receiver.end(parting || {cause: "transport_error", code: 0, text: failure});
  const endSoon = () => timers.push(setTimeout(end, FAREWELL_WAIT));
  function onChannelClosed() {
    if (!isShut(reliable)) return;
    if (parting || !hasLeft) return parting || isShut(farewell) ? end() : endSoon();
    // Not every WebRTC waits for the server before it calls a channel closed. But only the server closes
    // this one, and only when it has had everything.
    if (isShut(unreliable)) receiver.end({cause: "local_close", code: 0, text: ""});
  }

  /** @type {(channel: RTCDataChannel, message: Uint8Array) => void} */
  function put(channel, message) {
    try {
      if (channel.readyState === "open") channel.send(message);
    } catch (error) { // as when the channel has closed, and its event is still to come
      failure = messageOf(error);
      reliable.close(); // nothing may follow a gap
      endSoon();
    }
  }

  function pump() {
    let count = 0;
    for (; count < waiting.length && reliable.bufferedAmount < CHANNEL_BACKLOG; ++count) {
      waitingBytes -= waiting[count].length;
      put(reliable, waiting[count]);
    }
    waiting.splice(0, count);
    reliable.bufferedAmountLowThreshold = waiting.length > 0 ? CHANNEL_BACKLOG / 2 : 0;
    if (!lastWords || waiting.length > 0 || reliable.bufferedAmount > 0) return;
    if (reliable.readyState !== "open") return; // the server was first, or a message was not taken
    put(farewell, lastWords);
    lastWords = null;
    hasLeft = true;
    farewell.close();
    reliable.close();
  }

  for (const channel of channels) {
    channel.binaryType = "arraybuffer";
    channel.onmessage = ({data}) => receiver.guard(() =>
      raw ? receiver.frame(bytesOf(data), 0) : take(bytesOf(data), channel === reliable));
  }
  farewell.onmessage = ({data}) => {
    const bytes = bytesOf(data);
    const code = bytes.length < 4 ? 0 : new Reader(bytes).bigEndian();
    parting = {cause: "remote_close", code, text: decoder.decode(bytes.subarray(4, 4 + 128))};
    // The last packets may still wait for their events, and the close comes after those.
    if (isShut(reliable)) end();
    else timers.push(setTimeout(end, settings.timeout));
  };
  // A browser that closes a tab tells the server nothing, and the player would stay until the timeout.
  function onPageHide() {
    drop();
    receiver.end({cause: "transport_error", code: 0, text: "the page was left"});
  }
  function drop() {
    if (typeof removeEventListener === "function") removeEventListener("pagehide", onPageHide);
    timers.forEach((timer) => clearTimeout(timer));
    peer.onconnectionstatechange = reliable.onbufferedamountlow = null;
    for (const channel of channels) {
      channel.onopen = channel.onmessage = channel.onclosing = channel.onclose = null;
    }
    peer.close();
  }
  await openChannels(peer, channels, settings).catch((error) => {
    drop();
    throw error;
  });
  peer.onconnectionstatechange = () => ["failed", "closed"].includes(peer.connectionState) && endSoon();
  for (const channel of channels) channel.onclosing = channel.onclose = onChannelClosed;
  reliable.onbufferedamountlow = pump;
  if (typeof addEventListener === "function") addEventListener("pagehide", onPageHide);

  return {
    transport: "webrtc",
    buffered: () => waitingBytes + reliable.bufferedAmount + unreliable.bufferedAmount,
    send(frame, lane) {
      const messages = raw ? [frame] : cut(frame, lane);
      // A raw packet has no counter, so only `reliable` can keep it in sequence.
      const mayBeLost = raw ? lane.reliability === "unreliable" : lane.reliability !== "reliable";
      if (mayBeLost && messages.length === 1) {
        if (unreliable.bufferedAmount <= STALE_BACKLOG) put(unreliable, messages[0]);
        return;
      }
      for (const message of messages) {
        waiting.push(message);
        waitingBytes += message.length;
      }
      pump();
    },
    close(code, text) {
      lastWords = join([bigEndian(code), encoder.encode(text)]);
      pump();
    },
    drop,
  };
}

/** @type {(event: CloseEvent) => CloseReason} */
function reasonIn({code, reason}) {
  if (code === 1006) return {cause: "transport_error", code: 0, text: "the link was lost"};
  // The codes below 3000 are WebSocket's own. Where it has one of those, WebRTC has 0.
  const text = reason || (code === 1009 ? "too_large" : "");
  return {cause: "remote_close", code: code < 3000 ? 0 : code, text};
}

/** @type {(settings: Settings, receiver: Receiver) => Promise<Link>} */
async function openWebSocket({websocket, token, timeout}, receiver) {
  const socket = new WebSocket(websocket, token ? ["tickferry", `bearer.${token}`] : []);
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({data}) => receiver.guard(() => receiver.frame(bytesOf(data), 0));
  function drop() {
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
  }
  let timer = 0;
  await new Promise((resolve, reject) => {
    timer = setTimeout(() => reject(new Error(`it did not connect within ${timeout} ms`)), timeout);
    socket.onopen = resolve;
    // A browser tells a page no more than that it failed.
    socket.onclose = () => reject(new Error(`${new URL(websocket).origin} is down, is not accepting, ` +
                                            "has a bad certificate, or lacks this page in its origins"));
  }).catch((error) => {
    drop();
    throw error;
  }).finally(() => clearTimeout(timer));
  socket.onclose = (event) => receiver.end(reasonIn(event));

  return {
    transport: "websocket",
    buffered: () => socket.bufferedAmount,
    send(frame, {reliability}) {
      const stale = reliability !== "reliable" && socket.bufferedAmount > STALE_BACKLOG;
      if (socket.readyState === socket.OPEN && !stale) socket.send(frame);
    },
    close(code, text) {
      if (socket.readyState !== socket.OPEN) return;
      const sent = code || 1000; // a server that has read it all answers with the same
      socket.onclose = (event) =>
        receiver.end(event.code === sent ? {cause: "local_close", code, text} : reasonIn(event));
      socket.close(sent, text);
    },
    drop,
  };
}

// The connection

/**
 * Holds packets and the close until the page has a handler for them.
 * @param {Settings} settings
 */
function inbox({maxBuffered}) {
  /** @type {{bytes: Uint8Array, channel: number}[]} */
  let packets = [];
  let next = 0;
  let held = 0;
  /** @type {CloseReason | null} */
  let ending = null;
  const box = {
    /** @type {Connection["onpacket"]} */
    onpacket: null,
    /** @type {Connection["onclose"]} */
    onclose: null,
    /** @type {(bytes: Uint8Array, channel: number) => void} */
    add(bytes, channel) {
      packets.push({bytes, channel});
      held += bytes.length + VIEW_COST;
    },
    isOverfull: () => !box.onpacket && held > maxBuffered,
    clear() {
      packets = [];
      next = held = 0;
    },
    /** @param {CloseReason} reason */
    end(reason) {
      ending = reason;
      queueMicrotask(box.deliver);
    },
    deliver() {
      while (box.onpacket && next < packets.length) {
        const {bytes, channel} = packets[next++];
        try {
          box.onpacket(bytes, channel);
        } catch (error) { // the page hears of it as usual, and loses no other packet
          queueMicrotask(() => {
            throw error;
          });
        }
      }
      if (next === packets.length) box.clear();
      const reason = ending;
      if (!reason || !box.onclose) return;
      ending = null;
      box.onclose(reason);
    },
  };
  return box;
}

/**
 * Gathers the packets of one task into native frames.
 * @param {Link} link
 * @param {Settings} settings
 */
function batcher(link, {maxBatch, maxPackets}) {
  /** @type {ArrayLike<number>[]} */
  let parts = [];
  /** @type {Lane} */
  let open = {reliability: "reliable", channel: 0};
  let size = 0;
  function flush() {
    if (size === 0) return;
    const frame = join([[0x01, 0xff], ...parts]);
    [parts, size] = [[], 0];
    link.send(frame, open);
  }
  /** @type {(packet: Uint8Array, lane: Lane) => void} */
  function add(packet, lane) {
    const length = varint(packet.length);
    const cut = Math.min(lane.reliability === "reliable" ? CUT_RELIABLE : CUT_UNRELIABLE, maxBatch);
    const full = size + length.length + packet.length > cut ||
      parts.length / 2 >= Math.min(CUT_PACKETS, maxPackets);
    if (full || lane.reliability !== open.reliability || lane.channel !== open.channel) flush();
    if (size === 0) queueMicrotask(flush);
    open = lane;
    parts.push(length, packet);
    size += length.length + packet.length;
  }
  return {add, flush, size: () => size};
}

/** @param {string} text */
function closeText(text) {
  const room = new Uint8Array(MAX_CLOSE_TEXT); // encodeInto() writes only whole characters
  return decoder.decode(room.subarray(0, encoder.encodeInto(text, room).written));
}

/**
 * @param {(settings: Settings, receiver: Receiver) => Promise<Link>} openLink
 * @param {Settings} settings
 * @param {string} fallbackReason
 * @returns {Promise<Connection>}
 */
async function connectBy(openLink, settings, fallbackReason) {
  const {format, timeout, maxBatch, maxBuffered} = settings;
  const box = inbox(settings);
  /** @type {CloseReason | null} Why this end is closing. */
  let leaving = null;
  let ended = false;
  let timer = 0;

  /** @param {CloseReason} reason */
  function end(reason) {
    if (ended) return;
    ended = true;
    clearTimeout(timer);
    opening.then(() => link.drop(), () => {});
    box.end(reason);
  }

  /** @type {(cause: CloseReason["cause"], code: number, text: string) => void} */
  function leave(cause, code, text) {
    if (leaving || ended) return;
    const reason = leaving = {cause, code, text};
    const local = cause === "local_close";
    // A fault can come before the link has reported that it is open.
    opening.then(() => {
      if (ended) return;
      const late = `what was sent was not delivered within ${timeout} ms`;
      timer = setTimeout(() => end(local ? {cause: "close_timeout", code, text: late} : reason), timeout);
      batch.flush();
      link.close(code, local ? text : cause);
    }, () => {});
  }

  const opening = openLink(settings, {
    guard(decode) {
      try {
        if (!leaving && !ended) decode();
      } catch (error) {
        leave("bad_frame", 0, messageOf(error));
      }
    },
    frame(frame, channel) {
      if (frame.length === 0 && format === "raw") return;
      for (const packet of format === "raw" ? [frame] : unpack(frame, settings)) box.add(packet, channel);
      box.deliver();
      if (!box.isOverfull()) return;
      leave("receive_overflow", 0, `over maxBuffered = ${maxBuffered} bytes wait for onpacket to be set`);
    },
    end(reason) {
      // The page's close counts only if it got through, and was not cut short by the server or the link.
      const overtaken = leaving && leaving.cause === "local_close" && reason.cause !== "local_close";
      end(leaving && !overtaken ? leaving : reason);
    },
  });
  const link = await opening;
  const batch = batcher(link, settings);
  const buffered = () => ended ? 0 : batch.size() + link.buffered();
  const largest = Math.min(maxBatch - varint(maxBatch).length, format === "raw" ? MAX_MESSAGE : Infinity);

  return {
    transport: link.transport,
    fallbackReason,
    get bufferedAmount() {
      return buffered();
    },
    get onpacket() {
      return box.onpacket;
    },
    set onpacket(handler) {
      box.onpacket = handler;
      queueMicrotask(box.deliver);
    },
    get onclose() {
      return box.onclose;
    },
    set onclose(handler) {
      box.onclose = handler;
      queueMicrotask(box.deliver);
    },
    send(packet, {reliability = "reliable", channel = 0} = {}) {
      const bytes = bytesOf(packet);
      if (bytes.length === 0 || bytes.length > largest) {
        throw new RangeError(`a ${format} packet has 1 to ${largest} bytes, and this has ${bytes.length}`);
      }
      if (!["reliable", "unreliable", "unreliable_sequenced"].includes(reliability)) {
        throw new RangeError("reliability is \"reliable\", \"unreliable\" or \"unreliable_sequenced\"");
      }
      if ((channel & CHANNEL) !== channel) throw new RangeError("channel is a whole number from 0 to 31");
      if (buffered() + bytes.length > maxBuffered) {
        leave("send_overflow", 0, `over maxBuffered = ${maxBuffered} bytes wait to be sent`);
      }
      if (leaving || ended) return false;
      (format === "raw" ? link.send : batch.add)(bytes.slice(), {reliability, channel});
      return true;
    },
    close(code = 0, text = "") {
      // A WebSocket allows no others, and a page must work on either transport.
      if (code !== 0 && !(Number.isInteger(code) && code >= 4000 && code <= 4999)) {
        throw new RangeError("a close code is 0, or from 4000 to 4999");
      }
      box.clear();
      leave("local_close", code, closeText(text));
    },
  };
}

/** @type {Settings} */
const DEFAULTS = {
  webrtc: "", websocket: "", token: "", format: "native", fallbackAfter: 3000, timeout: 10000,
  maxBatch: 16 * MiB, maxPackets: 8192, maxBuffered: 32 * MiB,
};

/** @type {(name: string, address: string, scheme: string, token: string) => void} */
function checkAddress(name, address, scheme, token) {
  if (!address) return;
  const wrong = new TypeError(`${name} is a URL such as ${scheme}s://game.example.com:7777`);
  let url;
  try {
    url = new URL(address);
  } catch (error) {
    throw wrong;
  }
  if (url.protocol === `${scheme}s:`) return;
  if (url.protocol !== `${scheme}:`) throw wrong;
  if (token && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname)) {
    throw new TypeError(`over ${scheme}:// the token would travel in the clear; use ${scheme}s://`);
  }
}

/** @param {import("./tickferry").ConnectOptions} options */
function settle(options) {
  if (typeof options !== "object" || !options) throw new TypeError("connect() takes an object of options");
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) {
    const type = typeof DEFAULTS[/** @type {keyof Settings} */ (name)];
    if (type === "undefined") throw new TypeError(`connect() has no option ${name}`);
    if (typeof value !== type) throw new TypeError(`${name} is a ${type}`);
    if (type === "number" && !(value >= 1 && value < 2 ** 31)) {
      throw new TypeError(`${name} is from 1 to ${2 ** 31 - 1}`);
    }
  }
  /** @type {Settings} */
  const settings = {...DEFAULTS, ...Object.fromEntries(given)};
  const token = settings.token = settings.token.trim();
  if (!settings.webrtc && !settings.websocket) throw new TypeError("give webrtc, websocket or both");
  if (!["native", "raw"].includes(settings.format)) throw new TypeError("format is \"native\" or \"raw\"");
  // The browser's own complaint would quote the token.
  if (!/^[\w.-]*$/.test(token)) throw new TypeError("a token has only letters, digits, dots, - and _");
  checkAddress("webrtc", settings.webrtc, "http", token);
  checkAddress("websocket", settings.websocket, "ws", token);
  return settings;
}

/** @type {typeof import("./tickferry").connect} */
export async function connect(options) {
  const settings = settle(options);
  let fallbackReason = "";
  const failures = [];
  try {
    if (settings.webrtc) return await connectBy(openWebRtc, settings, "");
  } catch (error) {
    if (error instanceof Error && error.name === "ConnectError") throw error;
    fallbackReason = messageOf(error);
    failures.push(`WebRTC: ${fallbackReason}`);
  }
  try {
    if (settings.websocket) return await connectBy(openWebSocket, settings, fallbackReason);
  } catch (error) {
    failures.push(`WebSocket: ${messageOf(error)}`);
  }
  throw connectError("unreachable", failures.join(". "));
}
