// Logs bedrock-protocol clients in to replay_server, as they are and with each token spoilt in turn.
// Usage: node signatures.js SERVER
'use strict'
const assert = require('node:assert/strict')
const { generateKeyPairSync } = require('node:crypto')
const jwt = require('jsonwebtoken')
const { changeLogin, connect, outcomeOf, run, startServer, writeConfig } = require('./example_server')

const stranger = generateKeyPairSync('ec', { namedCurve: 'secp384r1' })
const x5u = stranger.publicKey.export({ format: 'der', type: 'spki' }).toString('base64')
const eachToken = (text, change) => text.replace(/eyJ[\w-]+\.[\w-]+\.[\w-]+/g, change)
const encode = claims => Buffer.from(JSON.stringify(claims)).toString('base64url')
const withClaims = (token, claims) => token.replace(/\..*\./, `.${encode(claims)}.`)
const renamed = token => withClaims(token, { ...jwt.decode(token), xname: 'Admin' })
const byStranger = token => jwt.sign(jwt.decode(token), stranger.privateKey, { algorithm: 'ES384', header: { x5u } })

// A chain, before frames name their compression and after; a chain inside a certificate; and a single token.
const cases = ['1.20.10', '1.21.60', '1.21.90', '1.26.45'].flatMap(version => [
  { version, outcome: /^spawn$/ },
  { version, field: 'identity', change: renamed, outcome: /token's signature is wrong/ },
  { version, field: 'client', change: renamed, outcome: /the client data's signature is wrong/ },
  { version, field: 'client', change: byStranger, outcome: /the client data's signature is wrong/ }
])
cases.push({
  version: '1.21.60', field: 'identity', change: token => [token, byStranger(token), token].join('","'),
  outcome: /the chain does not lead to the root key/
})

run(async () => {
  const server = await startServer(process.argv[2], [writeConfig()])
  for (const { version, field, change, outcome } of cases) {
    const client = changeLogin(connect(server.ports.raknet, 'Tester', version), tokens => {
      if (field) tokens[field] = eachToken(tokens[field], change)
    })
    assert.match(await outcomeOf(client), outcome, `${version}, ${field}`)
    client.close()
  }
  await server.stop()
  console.log(`${cases.length} logins were accepted or refused as they should be`)
})
