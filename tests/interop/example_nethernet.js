// Plays on the example server over NetherNet, with a RakNet client beside it.
// Usage: node example_nethernet.js SERVER
'use strict'
const assert = require('node:assert/strict')
const { once } = require('node:events')
const jwt = require('jsonwebtoken')
const { changeLogin, connect, hear, outcomeOf, run, say, startExample } = require('./example_server')
const { issue, signedIn } = require('./issuer')
const { join, makeClient, statusOf } = require('./nethernet_client')

const program = process.argv[2]
const xuids = { Ada: '2535400000000001', Bob: '2535400000000002', Eve: '2535400000000003' }

// An offer has its key as a JWK, and a Login as DER.
const jwkOf = client => client.ecdhKeyPair.publicKey.export({ format: 'jwk' })
function issuedTo (client) {
  const { username } = client.options
  return { token: issue(jwkOf(client), username, xuids[username]), privateKey: client.ecdhKeyPair.privateKey }
}
function selfSignedBy (client) {
  const { privateKey } = client.ecdhKeyPair
  return { token: jwt.sign({ cpk: jwkOf(client) }, privateKey, { algorithm: 'ES384' }), privateKey }
}

// Resolves with how the login ended, and the server's key.
async function logIn (client, identity) {
  const [outcome, { serverKey }] = await Promise.all([
    outcomeOf(client),
    join(client, identity).then(joined => joined.refusal ? assert.fail(joined.refusal) : joined)
  ])
  return { outcome, serverKey }
}

async function withoutOffline () {
  const server = await startExample(program)
  const port = server.ports.nethernet
  assert.deepEqual(await statusOf(port), {
    name: 'tickferry example', level: 'tickferry', gameType: 1, protocol: 2169, version: '1.26.45', players: 0,
    maxPlayers: 16384
  })

  const eve = makeClient(port, 'Eve')
  const ada = makeClient(port, 'Ada')
  assert.match((await join(eve)).refusal, /the offer has no identity/)
  assert.match((await join(eve, selfSignedBy(eve))).refusal, /the token is self-signed/)
  assert.match((await join(eve, { ...issuedTo(eve), token: issuedTo(ada).token })).refusal, /signature is wrong/)

  let overheard
  changeLogin(ada, tokens => { overheard = Object.assign(tokens, { identity: signedIn(ada, xuids.Ada) }) })
  const { outcome, serverKey } = await logIn(ada, issuedTo(ada))
  assert.equal(outcome, 'spawn')
  assert.ok(!ada.encryptionEnabled)

  // Eve is signed in too, but the Login that she sends is Ada's.
  changeLogin(eve, tokens => Object.assign(tokens, overheard))
  assert.match((await logIn(eve, issuedTo(eve))).outcome, /the Login's key is not the offer's/)

  const bob = changeLogin(connect(server.ports.raknet, 'Bob'), tokens => { tokens.identity = signedIn(bob, xuids.Bob) })
  assert.equal(await outcomeOf(bob), 'spawn')
  for (const [name, speaker] of [['Ada', ada], ['Bob', bob]]) {
    const line = { name, xuid: xuids[name], message: `this is ${name}` }
    say(speaker, line.message)
    assert.deepEqual(await Promise.all([hear(ada), hear(bob)]), [line, line])
  }
  assert.equal((await statusOf(port)).players, 2)

  say(ada, 'quit')
  assert.equal((await once(ada, 'kick'))[0].message, 'You asked to leave.')
  await server.said(/^Ada left: local_close/)
  assert.deepEqual((await server.said(/ joined /, 2)).map(line => line.split(' ')[0]), ['Ada', 'Bob'])
  await server.stop()
  return serverKey
}

async function withOffline (keyBeforeRestart) {
  const server = await startExample(program, '--offline')
  for (const [name, identityOf] of [['Guest', selfSignedBy], ['Nameless', () => undefined]]) {
    const client = makeClient(server.ports.nethernet, name)
    assert.deepEqual(await logIn(client, identityOf(client)), { outcome: 'spawn', serverKey: keyBeforeRestart })
    say(client, 'hello')
    assert.deepEqual(await hear(client), { name, xuid: '', message: 'hello' })
    client.close()
    await server.said(new RegExp(`^${name} left: remote_close`))
  }
  await server.stop()
}

run(async () => {
  await withOffline(await withoutOffline())
  console.log('players spawned and chatted over NetherNet, and a replayed Login was refused')
})
