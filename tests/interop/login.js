// Starts replay_server and takes unmodified bedrock-protocol clients from login to their kick.
// Usage: node login.js SERVER async|inline CLIENTS TRACE
'use strict'
const assert = require('node:assert/strict')
const fs = require('node:fs')
const { connect, run, say, startServer, writeConfig } = require('./example_server')

const [program, mode, clientsText, traceFile] = process.argv.slice(2)
const clients = Number(clientsText)
const chatLines = 100
const progress = new Map()

function readTrace (file) {
  const data = fs.readFileSync(file)
  const packets = []
  for (let at = 0; at < data.length; at += 8 + packets.at(-1).length) {
    packets.push(data.subarray(at + 8, at + 8 + data.readUInt32LE(at + 4)))
  }
  return packets
}

// Resolves with what one client saw, once it has been kicked.
function play (port, username, worldSize) {
  const seen = { encrypted: false, spawned: false, world: [], chat: [] }
  progress.set(username, seen)
  const client = connect(port, username, '1.21.60')

  client.on('spawn', () => {
    seen.spawned = true
    seen.encrypted = client.encryptionEnabled
    for (let line = 0; line < chatLines; line++) say(client, `${username} says ${line}`)
  })
  client.on('packet', ({ data: { name, params }, metadata, fullBuffer }) => {
    if (['network_settings', 'server_to_client_handshake', 'disconnect'].includes(name)) return
    if (name === 'text' && params.source_name === username) {
      seen.chat.push(params.message)
    } else {
      seen.world.push(fullBuffer.subarray(0, metadata.size)) // as far as the parser read
    }
    if (seen.world.length === worldSize && seen.chat.length === chatLines) say(client, 'quit')
  })
  return new Promise((resolve, reject) => {
    client.on('kick', packet => resolve({ ...seen, username, kick: packet }))
    client.on('error', reject)
    client.on('close', () => reject(new Error(`${username} was disconnected without a kick message`)))
  })
}

async function main () {
  const world = readTrace(traceFile)
  const server = await startServer(program, [writeConfig(mode), traceFile])
  assert.equal(server.output[0], mode === 'async' ? '2 loops' : '0 loops')

  const players = []
  for (let index = 0; index < clients; index++) {
    players.push(play(server.ports.raknet, `Tester${index}`, world.length))
  }
  for (const seen of await Promise.all(players)) {
    const { username } = seen
    assert.ok(seen.spawned && seen.encrypted, `${username} did not spawn with encryption on`)
    assert.equal(seen.world.length, world.length)
    world.forEach((packet, index) => assert.ok(packet.equals(seen.world[index]), `${username}: packet ${index}`))
    assert.deepEqual(seen.chat, Array.from({ length: chatLines }, (_, line) => `${username} says ${line}`))
    assert.deepEqual([seen.kick.reason, seen.kick.message], ['kicked', 'You asked to leave.'])
  }

  for (const line of await server.said(/ left: /, clients)) assert.match(line, /local_close You asked to leave\.$/)
  await server.stop()
  console.log(`${clients} clients each parsed ${world.length} packets, got ${chatLines} lines back and were kicked`)
}

run(main, () => {
  for (const [name, seen] of progress) console.error(`${name}: ${seen.world.length} packets, ${seen.chat.length} lines`)
})
