// The tests' own issuer of Bedrock's tokens.
'use strict'
const { generateKeyPairSync } = require('node:crypto')
const jwt = require('jsonwebtoken')

const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 })
const keySet = JSON.stringify({ keys: [{ ...publicKey.export({ format: 'jwk' }), kid: 'test', use: 'sig' }] })

// `cpk` is the player's key, as a JWK or as DER in base64.
function issue (cpk, xname, xid) {
  return jwt.sign({ cpk, xname, xid }, privateKey, {
    algorithm: 'RS256',
    keyid: 'test',
    expiresIn: '1h',
    issuer: 'https://authorization.franchise.minecraft-services.net/',
    audience: 'api://auth-minecraft-services/multiplayer'
  })
}

// What a signed-in client has in its Login.
function signedIn (client, xuid) {
  return JSON.stringify({ AuthenticationType: 0, Token: issue(client.clientX509, client.options.username, xuid) })
}

module.exports = { issue, keySet, signedIn }
