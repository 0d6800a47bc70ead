'use strict'
const { spawn } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const readline = require('node:readline')
const { createClient } = require('bedrock-protocol')

const patience = 240_000
const host = '127.0.0.1'

function startServer (program, mode, visits, traceFile) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'tickferry-interop-'))
  const config = path.join(folder, 'server.toml')
  // The clients share one thread, so the last to log in may wait long for its turn.
  fs.writeFileSync(config, `[network]\nasync = ${mode === 'async'}\nthreads = 2\n` +
    `[limits]\nhandshake_timeout = "${patience} ms"\n`)
  const world = traceFile ? ['--world', traceFile] : []
  const server = spawn(program, ['--port', '0', '--config', config, '--visits', String(visits), ...world],
    { stdio: ['ignore', 'pipe', 'inherit'], timeout: patience, killSignal: 'SIGKILL' })
  process.on('exit', () => {
    server.kill('SIGKILL')
    fs.rmSync(folder, { recursive: true })
  })

  const output = []
  const listening = new Promise((resolve, reject) => {
    server.on('close', status => reject(new Error(`the server ended with ${status} before it listened`)))
    readline.createInterface({ input: server.stdout }).on('line', line => {
      output.push(line)
      if (line.includes(' left: ') && !/ (local|remote)_close /.test(line)) console.error(`server: ${line}`)
      const found = /^listening on .*:(\d+) with (\d+) loops$/.exec(line)
      if (found) resolve({ port: Number(found[1]), loops: Number(found[2]) })
    })
  })
  return { listening, output, ended: once(server, 'close') }
}

function connect (port, username, version) {
  return createClient({
    host, port, username, offline: true, version, raknetBackend: 'raknet-native', skipPing: true,
    followPort: false, connectTimeout: patience, conLog: null
  })
}

module.exports = { connect, host, patience, startServer }
