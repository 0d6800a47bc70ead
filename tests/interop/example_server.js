// What the tests of a Bedrock server share: starting it, and bedrock-protocol's client over RakNet.
'use strict'
const assert = require('node:assert/strict')
const { spawn } = require('node:child_process')
const { EventEmitter, once } = require('node:events')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const readline = require('node:readline')
const { createClient } = require('bedrock-protocol')
const { keySet } = require('./issuer')

const patience = 240000
const host = '127.0.0.1'
const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'tickferry-interop-'))
process.on('exit', () => fs.rmSync(folder, { recursive: true }))

// Every server has the tests' own key set, so that none asks the real service.
function writeConfig (mode = 'async') {
  const write = (name, text) => fs.writeFileSync(path.join(folder, name), text)
  write('keys.json', keySet)
  // The clients share one thread, so the last to log in may wait long for its turn.
  write('server.toml', `network = {async = ${mode === 'async'}, threads = 2}
    limits.handshake_timeout = "${patience} ms"
    bedrock.key_set_file = '${path.join(folder, 'keys.json')}'`)
  return path.join(folder, 'server.toml')
}

async function startServer (program, args) {
  const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'inherit'], timeout: patience, killSignal: 'SIGKILL' })
  process.on('exit', () => child.kill('SIGKILL'))
  const ended = once(child, 'close')
  const output = []
  const lines = new EventEmitter()
  readline.createInterface({ input: child.stdout }).on('line', line => lines.emit('line', output.push(line)))

  // Resolves once that many of its lines match, with those.
  async function said (pattern, count = 1) {
    for (;;) {
      const found = output.filter(line => pattern.test(line))
      if (found.length >= count) return found
      await Promise.race([once(lines, 'line'), ended.then(() => assert.fail(`no ${pattern} in: ${output.join('\n')}`))])
    }
  }
  async function stop () {
    child.kill('SIGTERM')
    assert.deepEqual(await ended, [0, null], "the server's exit")
  }
  const [listening] = await said(/^listening on /)
  const ports = Object.fromEntries([...listening.matchAll(/(\w+):\/\/[\d.]+:(\d+)/g)].map(url => [url[1], +url[2]]))
  return { output, ports, said, stop }
}

function startExample (program, ...args) {
  const files = ['--config', writeConfig(), '--identity', path.join(__dirname, '../compat/identity_0_3.key')]
  return startServer(program, ['--port', '0', '--raknet-port', '0', ...files, ...args])
}

const clientOptions = (port, username, version) => ({
  host, port, username, offline: true, version, raknetBackend: 'raknet-native', skipPing: true,
  followPort: false, connectTimeout: patience, conLog: null
})
const connect = (port, username, version = '1.26.45') => createClient(clientOptions(port, username, version))

// `change` may alter the two tokens of the client's Login.
function changeLogin (client, change) {
  const write = client.write.bind(client)
  client.write = (name, packet) => {
    if (name === 'login') change(packet.tokens)
    write(name, packet)
  }
  return client
}

// Resolves with "spawn", with the message of a kick, or with a PlayStatus that refuses.
function outcomeOf (client) {
  return new Promise((resolve, reject) => {
    client.on('spawn', () => resolve('spawn'))
    client.on('kick', packet => resolve(packet.message))
    client.on('play_status', ({ status }) => status.startsWith('failed') && resolve(status))
    client.on('error', reject)
    client.on('close', () => reject(new Error('the connection ended without a word')))
  })
}

function say (client, message) {
  client.queue('text', {
    type: 'chat', category: 'authored', needs_translation: false, source_name: client.username, message, xuid: '',
    platform_chat_id: '', has_filtered_message: false, filtered_message: ''
  })
}

async function hear (client) {
  const [{ source_name: name, xuid, message }] = await once(client, 'text')
  return { name, xuid, message }
}

function run (main, report = () => {}) {
  function fail (error) {
    console.error(error)
    report()
    process.exit(1)
  }
  setTimeout(() => fail(new Error(`not done after ${patience} ms`)), patience)
  main().then(() => process.exit(0), fail)
}

module.exports = {
  changeLogin, clientOptions, connect, hear, host, outcomeOf, run, say, startExample, startServer, writeConfig
}
