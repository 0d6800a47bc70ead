// Logs bedrock-protocol clients in to the example server, as they are and with each token spoilt in turn.
// Usage: node signatures.js SERVER
'use strict'
const assert = require('node:assert/strict')
const { generateKeyPairSync } = require('node:crypto')
const jwt = require('jsonwebtoken')
const { connect, patience, startServer } = require('./example_server')

const stranger = generateKeyPairSync('ec', { namedCurve: 'secp384r1' })
const x5u = stranger.publicKey.export({ format: 'der', type: 'spki' }).toString('base64')
const eachToken = (text, change) => text.replace(/eyJ[\w-]+\.[\w-]+\.[\w-]+/g, change)
const withClaims = (token, claims) => token.replace(/\..*\./, `.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.`)
const renamed = token => withClaims(token, { ...jwt.decode(token), xname: 'Admin' })
const byStranger = token => jwt.sign(jwt.decode(token), stranger.privateKey, { algorithm: 'ES384', header: { x5u } })

// A chain, a chain inside a certificate, and a single token.
const cases = ['1.21.60', '1.21.90', '1.26.45'].flatMap(version => [
  { version },
  { version, field: 'identity', change: renamed, refusal: 'the signature of the identity is wrong' },
  { version, field: 'client', change: renamed, refusal: 'the signature of the client data is wrong' },
  { version, field: 'client', change: byStranger, refusal: 'the signature of the client data is wrong' }
])
cases.push({
  version: '1.21.60', field: 'identity', change: token => `${token}","${byStranger(token)}`,
  refusal: 'the signature of the identity is wrong'
})

// Resolves with whether the server answered the login.
function logIn (port, { version, field, change }) {
  const client = connect(port, 'Tester', version)
  const write = client.write.bind(client)
  client.write = (name, packet) => {
    if (name === 'login' && field) packet.tokens[field] = eachToken(packet.tokens[field], change)
    write(name, packet)
  }
  return new Promise((resolve, reject) => {
    client.on('spawn', () => { resolve(true); client.close() })
    client.on('close', () => resolve(client.encryptionEnabled === true))
    client.on('error', reject)
  })
}

async function main () {
  const server = startServer(process.argv[2], 'async', cases.length)
  const { port } = await server.listening
  for (const attempt of cases) assert.equal(await logIn(port, attempt), !attempt.refusal, JSON.stringify(attempt))
  assert.deepEqual(await server.ended, [0, null], "the server's exit")
  assert.match(server.output[0], /does not check Mojang's authority/)
  assert.deepEqual(server.output.flatMap(line => line.split('login refused: ').slice(1)),
    cases.flatMap(({ refusal }) => refusal ?? []))
  console.log(`${cases.length} logins were accepted or refused as they should be`)
}

function fail (error) {
  console.error(error)
  process.exit(1)
}

setTimeout(() => fail(new Error(`not done after ${patience} ms`)), patience)
main().then(() => process.exit(0), fail)
