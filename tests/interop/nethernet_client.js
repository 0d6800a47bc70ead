// bedrock-protocol's client over NetherNet, which its release lacks: the two HTTP calls, the identities in the
// offer and the answer, and node-datachannel's data channels. It contacts no one but the server.
'use strict'
const assert = require('node:assert/strict')
const crypto = require('node:crypto')
const { Client } = require('bedrock-protocol/src/client')
const jwt = require('jsonwebtoken')
const { Connection } = require('nethernet/src/connection') // the rest of that package would broadcast
const { PeerConnection } = require('node-datachannel')
const { clientOptions, host } = require('./example_server')

const base64url = value => Buffer.from(JSON.stringify(value)).toString('base64url')

function signedFingerprints (header, sdp) {
  const lines = [...sdp.matchAll(/^a=fingerprint:(\S+) (\S+)/gm)]
  assert.notEqual(lines.length, 0)
  const fingerprint = lines.map(([, algorithm, digest]) => ({ algorithm, digest }))
  return Buffer.from(`${header}.${base64url({ fingerprint })}`)
}

function withIdentity (sdp, { token, privateKey }) {
  const header = base64url({ alg: 'ES384' })
  const key = { key: privateKey, dsaEncoding: 'ieee-p1363' }
  const signature = crypto.sign('sha384', signedFingerprints(header, sdp), key).toString('base64url')
  const assertion = JSON.stringify({ token, fingerprints: `${header}..${signature}` })
  const value = Buffer.from(JSON.stringify({ idp: { domain: '', protocol: 'default' }, assertion }))
  return sdp.replace(/^m=/m, `a=identity:${value.toString('base64')}\r\nm=`)
}

// Checks an answer as Mojang's guide says that the game does, and returns the key that the game would remember.
function serverKeyIn (answer) {
  const [, value] = /^a=identity:(\S+)/m.exec(answer.slice(0, answer.search(/^m=/m)))
  const { idp, assertion } = JSON.parse(Buffer.from(value, 'base64'))
  assert.equal(idp.protocol, 'default')
  const { token, fingerprints } = JSON.parse(assertion)
  const { cpk, exp } = jwt.decode(token)
  const key = crypto.createPublicKey({ key: cpk, format: 'jwk' })
  assert.ok(Number.isInteger(exp))
  jwt.verify(token, key, { algorithms: ['ES384'] })
  const [header, payload, signature] = fingerprints.split('.')
  assert.deepEqual([JSON.parse(Buffer.from(header, 'base64url')), payload], [{ alg: 'ES384' }, ''])
  assert.ok(crypto.verify('sha384', signedFingerprints(header, answer), { key, dsaEncoding: 'ieee-p1363' },
    Buffer.from(signature, 'base64url')), "the answer's fingerprint")
  return cpk
}

async function statusOf (port) {
  const reply = await fetch(`http://${host}:${port}/v1/join`)
  assert.equal(reply.status, 200)
  return reply.json()
}

// It has its keys, and is not connected.
function makeClient (port, username) {
  const client = new Client(clientOptions(port, username, '1.26.45'))
  client.batchHeader = null
  return client
}

// What the client expects of its RakNet connection. Its decoder always drops a frame's first byte.
function carry (client, peer, reliable) {
  const channel = { readyState: 'open', send: message => reliable.sendMessageBinary(message) }
  const cutter = new Connection({ emit: (_, frame) => client.handle(Buffer.concat([Buffer.of(0xfe), frame])) })
  cutter.setChannels(channel)
  reliable.onMessage(data => channel.onmessage({ data }))
  reliable.onClosed(() => client.close())
  client.connection = {
    connect () { reliable.onOpen(() => this.onConnected()) },
    sendReliable: frame => cutter.send(frame),
    close: () => setImmediate(() => peer.close())
  }
  client.connect()
}

// Resolves with the server's key, or with why the offer was refused. Without `identity`, the offer has none.
async function join (client, identity) {
  const peer = new PeerConnection(client.options.username, { iceServers: [], bindAddress: host })
  const gathered = new Promise(resolve => peer.onGatheringStateChange(state => state === 'complete' && resolve()))
  client.channels = [ // kept, or they would close
    peer.createDataChannel('ReliableDataChannel'),
    peer.createDataChannel('UnreliableDataChannel', { unordered: true, maxRetransmits: 0 })
  ]
  await gathered
  const { sdp } = peer.localDescription()
  const reply = await fetch(`http://${host}:${client.options.port}/v1/join/${crypto.randomInt(2 ** 47)}`, {
    method: 'POST',
    headers: { 'Content-Type': 'application/sdp' },
    body: identity ? withIdentity(sdp, identity) : sdp
  })
  const answer = await reply.text()
  if (!reply.ok) {
    peer.close()
    return { refusal: answer }
  }
  const serverKey = serverKeyIn(answer)
  carry(client, peer, client.channels[0])
  peer.setRemoteDescription(answer.replace(/^a=identity:.*\r?\n/m, ''), 'answer')
  return { serverKey }
}

module.exports = { join, makeClient, statusOf }
