// The module against what no real server sends, and in orders of events that a real one seldom gives.
import assert from "assert/strict";
import {readFileSync} from "fs";
import {dirname} from "path";
import test from "node:test";
import {connect} from "../../actors/js/tickferry.js";
import {BY_SOCKET, BY_WEBRTC, bytes, hex, joined, made, nextTask} from "./mocks.js";
import {noise} from "./packets.js";

const LZ4_VECTOR = "01 02 29 2f286101000f506161616161";

test("the vectors of the manual decode", async () => {
  const page = readFileSync(`${dirname(process.argv[1])}/../../docs/wire-formats.md`, "utf8");
  const {packets} = await joined(BY_SOCKET);
  for (const [, payload] of page.matchAll(/^payload +(\w+)$/gm)) made.socket.gets(`01${payload}`);
  assert.deepEqual(packets, [hex("hello"), "01", "0203", "61".repeat(40)]);
});

for (const [what, frame, words, options] of [
  ["another version", "02 ff 0161", /no native frame/],
  ["an unknown compression", "01 00 0161", /no native frame/],
  ["an empty message", "", /no native frame/],
  ["a packet that is cut short", "01 ff 0161 0561", /cut short/],
  ["an empty packet", "01 ff 0161 00", /empty packet/],
  ["an endless length", "01 ff 808080808001", /over 5 bytes/],
  ["too many packets", "01 ff 0161 0161 0161", /maxPackets = 2/, {maxPackets: 2}],
  ["too large a batch", LZ4_VECTOR, /41 bytes exceeds maxBatch = 40/, {maxBatch: 40}],
  ["a size of 4 GiB", "01 02 ffffffff0f 00", /exceeds maxBatch/],
  ["a size that the block cannot reach", "01 02 808040 1061", /damaged/],
  ["a block that is too short", "01 02 03 200161", /damaged/],
  ["literals past the end", "01 02 01 200161", /damaged/],
  ["a match past the end", "01 02 04 100301 00 00", /damaged/],
  ["a match before the start", "01 02 05 100402 00 00", /damaged/],
  ["a match at no distance", "01 02 05 100400 00 00", /damaged/],
  ["a block that ends with a match", "01 02 05 100401 00", /cut short/],
]) {
  test(`${what} ends the connection, and gives no packet`, async () => {
    const {packets, closed} = await joined({...BY_SOCKET, ...options});
    made.socket.gets(frame);
    made.socket.gets("01 ff 0162");
    const {cause, text} = await closed;
    assert.deepEqual([cause, packets], ["bad_frame", []]);
    assert.match(text, words);
  });
}

test("a damaged block gives a batch of the declared size, or a named fault", async () => {
  const causes = new Set();
  for (let seed = 0; seed < 1000; ++seed) {
    const frame = bytes(LZ4_VECTOR);
    const [, , place, value] = noise(4, seed);
    frame[3 + place % (frame.length - 3)] = value;
    const {server, packets, closed} = await joined(BY_SOCKET);
    made.socket.gets(frame);
    server.close();
    const {cause, text} = await closed;
    causes.add(cause);
    if (cause === "bad_frame") assert.match(text, /damaged|cut short|empty packet|over 5 bytes/);
    else assert.equal(packets.length + packets.join("").length / 2, 41);
  }
  assert.equal(causes.size, 2);
});

test("pieces are joined, and an unreliable frame may come between them", async () => {
  const {packets} = await joined(BY_WEBRTC);
  made.reliable.gets("83 01ff03");
  made.unreliable.gets("01 01ff0109");
  made.reliable.gets("83 61");
  made.reliable.gets("03 6263");
  assert.deepEqual(packets, ["1:09", "3:616263"]);
});

test("a sequenced frame must be the newest of its channel, across the counter's wrap", async () => {
  const {packets} = await joined(BY_WEBRTC);
  for (const message of ["40 fffffffe 01ff0101", "40 fffffffd 01ff01ee", "41 fffffffc 01ff0102",
                         "40 00000001 01ff0103", "40 00000001 01ff01ee", "40 ffffffff 01ff01ee"]) {
    made.unreliable.gets(message);
  }
  made.reliable.gets("c0 00000000 01ff");
  made.reliable.gets("40 00000000 01ee");
  assert.deepEqual(packets, ["01", "1:02", "03"]);
});

for (const [what, label, messages, words] of [
  ["a reserved bit", "reliable", ["20 01ff0161"], /bad head/],
  ["an unreliable piece", "unreliable", ["80 01ff0161"], /bad head/],
  ["half a counter", "unreliable", ["40 0000"], /cut short/],
  ["pieces without end", "reliable", Array(100).fill("80"), /pieces exceed maxBatch/],
]) {
  test(`${what} ends the connection, and the server is told`, async () => {
    const {closed} = await joined({...BY_WEBRTC, maxBatch: 1000});
    for (const message of messages) made[label].gets(message);
    assert.match((await closed).text, words);
    assert.deepEqual(made.farewell.sent, [`00000000${hex("bad_frame")}`]);
  });
}

test("the packets of one task share a frame, until the lane changes or a datagram is full", async () => {
  const {server} = await joined(BY_WEBRTC);
  server.send("a");
  server.send(bytes("ee 62 ee").subarray(1, 2));
  server.send(bytes("63").buffer, {channel: 1});
  for (let i = 0; i < 2; ++i) server.send(new Uint8Array(600), {reliability: "unreliable_sequenced"});
  await nextTask();
  server.send("d", {channel: 1});
  await nextTask();
  assert.deepEqual(made.reliable.sent, ["0001ff01610162", "0101ff0163", "0101ff0164"]);
  assert.deepEqual(made.unreliable.sent, [1, 2].map((n) => `400000000${n}01ffd804${"00".repeat(600)}`));
});

test("packets and the close wait for their handlers", async () => {
  const server = await connect(BY_SOCKET);
  made.socket.gets("01 ff 0161 0162");
  made.socket.close(4001, "bye");
  await nextTask();
  await nextTask();
  const seen = [];
  server.onclose = (reason) => seen.push(reason);
  server.onpacket = (packet) => seen.push(hex(packet));
  await nextTask();
  assert.deepEqual(seen, ["61", "62", {cause: "remote_close", code: 4001, text: "bye"}]);
});

test("what waits in either direction is bounded", async () => {
  const deaf = await joined({...BY_SOCKET, maxBuffered: 1000});
  deaf.server.onpacket = null;
  for (let i = 0; i < 100; ++i) made.socket.gets("01 ff 0161");
  assert.equal((await deaf.closed).cause, "receive_overflow");

  const {server, closed} = await joined({...BY_SOCKET, maxBuffered: 1000});
  assert.deepEqual([server.send(new Uint8Array(600)), server.send(new Uint8Array(600))], [true, false]);
  assert.equal((await closed).cause, "send_overflow");
});

test("behind a backlog, only unreliable packets are dropped", async () => {
  const {server} = await joined({...BY_SOCKET, format: "raw"});
  made.socket.bufferedAmount = 1 << 20;
  server.send("a", {reliability: "unreliable"});
  server.send("b");
  assert.deepEqual(made.socket.sent, ["62"]);
});

test("a handler that throws loses no other packet", async () => {
  const {server} = await joined(BY_SOCKET);
  const [seen, reports, original] = [[], [], globalThis.queueMicrotask];
  server.onpacket = (packet) => {
    if (seen.push(hex(packet)) === 1) throw new Error("the page's own");
  };
  globalThis.queueMicrotask = (report) => reports.push(report);
  made.socket.gets("01 ff 0161 0162");
  globalThis.queueMicrotask = original;
  assert.deepEqual(seen, ["61", "62"]);
  assert.throws(reports[0], /the page's own/);
});

test("a farewell counts although the close has passed it", async () => {
  const {closed} = await joined(BY_WEBRTC);
  made.reliable.close();
  await nextTask();
  made.farewell.gets(`00000fa1${hex("bye")}`);
  made.farewell.close();
  assert.deepEqual(await closed, {cause: "remote_close", code: 4001, text: "bye"});
});

test("a close counts although the server's last datagram is lost", async () => {
  const {closed} = await joined(BY_WEBRTC);
  made.farewell.gets("00000fa1");
  made.reliable.readyState = "closing";
  made.reliable.onclosing();
  assert.deepEqual(await Promise.race([closed, nextTask()]), {cause: "remote_close", code: 4001, text: ""});
});

test("the page's close ends when the server has answered it", async () => {
  const {server, closed} = await joined(BY_WEBRTC);
  made.reliable.isDeaf = true;
  server.close(4000, "bye");
  await nextTask();
  made.reliable.onclose();
  assert.equal(await Promise.race([closed, nextTask()]), undefined);
  made.unreliable.close();
  assert.deepEqual(await closed, {cause: "local_close", code: 4000, text: "bye"});
});

test("a close that does not get through says so", async () => {
  const stuck = await joined({...BY_WEBRTC, timeout: 20});
  made.reliable.bufferedAmount = 1;
  stuck.server.close(4000, "bye");
  assert.equal((await stuck.closed).cause, "close_timeout");
  assert.deepEqual(made.farewell.sent, []);

  const {server, closed} = await joined(BY_SOCKET);
  made.socket.isDeaf = true;
  server.close(4000, "bye");
  await nextTask();
  made.socket.onclose({code: 1006, reason: ""});
  assert.equal((await closed).cause, "transport_error");
});

test("the offer goes to /offer, also behind a proxy's path", async () => {
  for (const [given, path] of [["", ""], ["/", ""], ["/offer", ""], ["/eu1", "/eu1"], ["/eu1/", "/eu1"]]) {
    await connect({webrtc: `https://localhost:7777${given}`});
    assert.equal(made.url, `https://localhost:7777${path}/offer`);
  }
});

test("mistakes are named, and a token is never quoted", async () => {
  for (const [options, words] of [
    ["wss://localhost", /an object of options/],
    [{}, /give webrtc, websocket or both/],
    [{...BY_SOCKET, tokn: "x"}, /no option tokn/],
    [{...BY_SOCKET, timeout: "1 s"}, /timeout is a number/],
    [{...BY_SOCKET, timeout: Infinity}, /timeout is from 1 to/],
    [{...BY_SOCKET, format: "bedrock"}, /"native" or "raw"/],
    [{...BY_SOCKET, token: "Bearer secret"}, /^a token has only letters, digits, dots, - and _$/],
    [{webrtc: "webrtc://localhost:7777"}, /webrtc is a URL such as https:/],
    [{websocket: "7777"}, /websocket is a URL such as wss:/],
    [{webrtc: "http://192.0.2.1", token: "x"}, /in the clear; use https:/],
    [{websocket: "ws://192.0.2.1", token: "x"}, /in the clear; use wss:/],
  ]) {
    await assert.rejects(connect(options), {name: "TypeError", message: words});
  }
  const {server} = await joined({...BY_SOCKET, format: "raw"});
  assert.throws(() => server.send(""), /1 to 262144 bytes, and this has 0/);
  assert.throws(() => server.send(new Uint8Array(262145)), /1 to 262144 bytes/);
  assert.throws(() => server.send([1]), /ArrayBuffer/);
  assert.throws(() => server.send("a", {reliability: "lossy"}), /reliability is/);
  assert.throws(() => server.send("a", {channel: 32}), /from 0 to 31/);
  assert.throws(() => server.close(7), /from 4000 to 4999/);
  assert.equal(server.send("a"), true);
});
