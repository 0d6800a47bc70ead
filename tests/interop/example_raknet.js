// Plays on the example server over RakNet, with bedrock-protocol's client.
// Usage: node example_raknet.js SERVER
'use strict'
const assert = require('node:assert/strict')
const { once } = require('node:events')
const { ping } = require('bedrock-protocol')
const { identityFromXuid } = require('bedrock-protocol/src/auth/loginVerifier')
const { changeLogin, connect, hear, host, outcomeOf, run, say, startExample } = require('./example_server')
const { signedIn } = require('./issuer')

const program = process.argv[2]
const xuid = '2535400000000001'

async function withoutOffline () {
  const server = await startExample(program)
  const port = server.ports.raknet
  const { header, serverId, ...listed } = await ping({ host, port })
  assert.equal(header.slice(2), 'MCPE') // the client leaves the reply's length in front
  assert.match(serverId, /^\d+$/)
  assert.deepEqual(listed, {
    motd: 'tickferry example', protocol: '2169', version: '1.26.45', playersOnline: 0, playersMax: 16384,
    levelName: 'tickferry', gamemode: 'Creative', gamemodeId: 1, portV4: port, portV6: port
  })

  assert.match(await outcomeOf(connect(port, 'Stranger')), /only players who are signed in/)
  await server.said(/^a login failed: local_close login refused: only players who are signed in/)
  const old = connect(port, 'Old', '1.21.60')
  assert.equal(await outcomeOf(old), 'failed_client')
  old.close()

  const ada = changeLogin(connect(port, 'Ada'), tokens => { tokens.identity = signedIn(ada, xuid) })
  assert.equal(await outcomeOf(ada), 'spawn')
  assert.ok(ada.encryptionEnabled)
  assert.deepEqual(await server.said(/joined/), [`Ada joined as ${identityFromXuid(xuid)}, with the XUID ${xuid}`])
  say(ada, 'hello')
  assert.deepEqual(await hear(ada), { name: 'Ada', xuid, message: 'hello' })
  say(ada, 'quit')
  const [{ reason, message }] = await once(ada, 'kick')
  assert.deepEqual([reason, message], ['kicked', 'You asked to leave.'])
  await server.said(/^Ada left: local_close/)
  await server.stop()
}

async function withOffline () {
  const server = await startExample(program, '--offline')
  assert.match(server.output[0], /anyone can log in/)
  const guest = connect(server.ports.raknet, 'Guest')
  assert.equal(await outcomeOf(guest), 'spawn')
  await server.said(/^Guest joined as [-\da-f]{36}, not signed in$/)
  const [[{ message }]] = await Promise.all([once(guest, 'kick'), server.stop()])
  assert.equal(message, 'The server is stopping.')
}

run(async () => {
  await withoutOffline()
  await withOffline()
  console.log('the example let in whom it should')
})
