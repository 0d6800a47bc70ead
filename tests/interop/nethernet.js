// Exchanges NetherNet messages with `tickferry encode` and `decode` over pipes. The other end is the framer of
// bedrock-protocol and the cutter of nethernet. Load nothing else of nethernet: it broadcasts, and calls STUN servers.
// Usage: node nethernet.js TICKFERRY
'use strict'
const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const { createHash } = require('node:crypto')
const { Framer } = require('bedrock-protocol/src/transforms/framer')
const { Connection } = require('nethernet/src/connection')

assert.deepEqual(Object.keys(require.cache).filter(file => /node_modules\/(nethernet|werift)/.test(file)),
  [require.resolve('nethernet/src/connection')])

const noise = size => createHash('shake256', { outputLength: size }).update(String(size)).digest()
const batches = [
  [Buffer.from('c10100000891', 'hex')],
  [Buffer.alloc(300, 'a'), noise(1), noise(127), noise(128)],
  // Frames on each side of a piece's end, with and without an id byte.
  ...[9996, 9997, 9998, 9999, 19996, 19997, 19998].map(size => [noise(size)]),
  Array.from({ length: 800 }, (_, index) => Buffer.concat([noise(20 + index % 50), Buffer.alloc(30)])),
  [noise(600000)],
  [noise(2545000)] // 255 pieces of 10,000
]
const asLines = lines => lines.map(words => words.map(word => word.toString('hex')).join(' ') + '\n').join('')

function tickferry (command, options, input) {
  return execFileSync(process.argv[2], [command, '--format', 'nethernet', ...options, '-'],
    { input, encoding: 'utf8', maxBuffer: 1 << 26, timeout: 120000 })
}

function theirEnd (compression) {
  const end = { sent: [], heard: [] }
  const ready = compression !== 'off'
  const settings = {
    batchHeader: null, features: { compressorInHeader: true }, compressionReady: ready, compressionLevel: 7,
    compressionAlgorithm: ready ? 'deflate' : 'none', compressionThreshold: compression === 'none' ? Infinity : 256
  }
  // Its decoder always drops a first byte.
  const emit = (_, frame) => end.heard.push(Framer.decode(settings, Buffer.concat([Buffer.of(0xfe), frame])))
  end.connection = new Connection({ emit })
  end.connection.setChannels({ readyState: 'open', send: message => end.sent.push([message]) })
  end.say = packets => {
    const framer = new Framer(settings)
    framer.addEncodedPackets(packets)
    end.connection.send(framer.encode())
  }
  return end
}

for (const compression of ['off', 'none', 'deflate']) {
  const options = ['--compression', compression]
  const speaker = theirEnd(compression)
  batches.forEach(speaker.say)
  assert.ok(speaker.sent.some(([message]) => message[0] === 254))
  assert.ok(tickferry('decode', options, asLines(speaker.sent)) === asLines(batches), `${compression}: to us`)

  for (const size of [[], ['--piece-size', '10000']]) {
    const lines = tickferry('encode', [...options, ...size], asLines(batches))
    const listener = theirEnd(compression)
    for (const line of lines.trimEnd().split('\n')) listener.connection.handleMessage(Buffer.from(line, 'hex'))
    assert.ok(asLines(listener.heard) === asLines(batches), `${compression} ${size}: from us`)
    if (size.length !== 0 && compression !== 'deflate') assert.ok(lines === asLines(speaker.sent), 'the same bytes')
  }
}
console.log(`${batches.length} batches crossed in both directions, under three compression settings`)
