// Packets whose every byte can be checked, and what the players share.

export function check(holds, what) {
  if (!holds) throw new Error(what);
}

/** As numbered() in game.cpp. */
export function noise(size, seed) {
  const bytes = new Uint8Array(size);
  for (let i = 0; i < size; ++i) {
    seed = Math.imul(seed, 1664525) + 1013904223;
    bytes[i] = seed >>> 24;
  }
  return bytes;
}

/** It compresses, to literals and to matches that are short, long, near and far. */
export function prose(size, seed) {
  const bytes = noise(size, seed);
  const dice = noise(size, seed + 1);
  for (let at = 400; at < size; at += 2 * dice[at] + 1) {
    const distance = Math.min(at, 1 + (dice[at - 1] % 4 === 0 ? 0 : dice[at - 2] * dice[at - 3]));
    const end = Math.min(size, at + 3 * dice[at - 4]);
    for (; at < end; ++at) bytes[at] = bytes[at - distance];
  }
  return bytes;
}

/** The first byte tells the game how to send it back. */
export function marked(bytes, reliability = "reliable") {
  bytes[0] = ["reliable", "unreliable", "unreliable_sequenced"].indexOf(reliability);
  return bytes;
}

export function checkSame(got, expected, what) {
  check(got.length === expected.length, `${what} has ${got.length} bytes, and not ${expected.length}`);
  check(got.every((byte, i) => byte === expected[i]), `${what} has changed`);
}

export const textOf = (bytes) => new TextDecoder().decode(bytes);

/** Calls `attempt` until it gives a true value. */
export async function until(attempt, what) {
  for (const deadline = Date.now() + 60000; ;) {
    const value = attempt();
    if (value) return value;
    check(Date.now() < deadline, `waited a minute for ${what}`);
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
}
