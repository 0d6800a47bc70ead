// Node's ws at one end of a connection. It prints what it saw as JSON.
// Usage: node_peer.js play FORMAT URL [CA_FILE]
//        node_peer.js token URL CA_FILE KEY_FILE   signs a token with ES256, and shows it twice
//        node_peer.js serve FORMAT [CERTIFICATE_FILE KEY_FILE]   prints its port, and echoes for one client
"use strict";

const {randomUUID, sign} = require("crypto");
const {readFileSync} = require("fs");
const Socket = require("ws");
const {formats, play, showToken} = require("./player.js");

const [role, format, first, second] = process.argv.slice(2);
const print = (value) => console.log(JSON.stringify(value));
setTimeout(() => process.exit(1), 120000).unref();

async function showTwice(url, caFile, keyFile) {
  const claims = {sub: "ada", aud: "eu1", exp: Date.now() / 1000 + 600, jti: randomUUID()};
  const encode = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");
  const message = `${encode({alg: "ES256"})}.${encode(claims)}`;
  const signature = sign("sha256", message, {key: readFileSync(keyFile), dsaEncoding: "ieee-p1363"});
  const token = `${message}.${signature.toString("base64url")}`;
  const connect = (protocols) => new Socket(url, protocols, {ca: readFileSync(caFile)});
  return [await showToken(connect, token), await showToken(connect, token)];
}

if (role === "token") {
  showTwice(...process.argv.slice(3)).then(print);
} else if (role === "play") {
  play((protocols) => new Socket(first, protocols, {ca: second && readFileSync(second)}), format).then(print);
} else {
  const server = first ? require("https").createServer({cert: readFileSync(first), key: readFileSync(second)})
                       : require("http").createServer();
  new Socket.Server({server}).on("connection", (socket, request) => {
    const {pack, unpack} = formats[format];
    socket.on("message", (message) => unpack(message).forEach((packet) => socket.send(pack(packet))));
    socket.on("close", (code, reason) => {
      print({path: request.url, code, reason: String(reason)});
      server.close();
    });
  });
  server.listen(0, "127.0.0.1", () => print(server.address().port));
}
