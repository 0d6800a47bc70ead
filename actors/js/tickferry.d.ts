// The types of tickferry.js.

export interface ConnectOptions {
  /** Where a `webrtc://` listener takes offers, such as "https://game.example.com:7777". */
  webrtc?: string;
  /** A `wss://` or `ws://` listener of the same game, for when WebRTC does not get through. */
  websocket?: string;
  /** From the matchmaker. It needs `https://` and `wss://`, unless the server is on this machine. */
  token?: string;
  /** The listeners' `format`. The default is "native". */
  format?: "native" | "raw";
  /** The milliseconds that WebRTC has to reach the server if there is a `websocket`. The default is 3,000. */
  fallbackAfter?: number;
  /** The milliseconds that each transport has to connect, and that a close has. The default is 10,000. */
  timeout?: number;
  /** The server's `limits.max_batch`: the most bytes in a batch, either way. The default is 16 MiB. */
  maxBatch?: number;
  /** The server's `limits.max_packets`: the most packets in a batch. The default is 8,192. */
  maxPackets?: number;
  /** The most bytes that may wait to be sent, or wait for `onpacket` to be set. The default is 32 MiB. */
  maxBuffered?: number;
}

export type Reliability = "reliable" | "unreliable" | "unreliable_sequenced";

export interface SendOptions {
  /**
   * The default is "reliable", which also keeps the order. Over WebSocket everything travels reliably, as
   * does "unreliable_sequenced" under "raw". An unreliable packet is dropped if over 256 KiB wait before it.
   */
  reliability?: Reliability;
  /** Below the server's `limits.channels`. Only "native" over WebRTC carries it; elsewhere it becomes 0. */
  channel?: number;
}

export interface CloseReason {
  /**
   * "local_close": this page's close() got through. "close_timeout": it did not within `timeout`.
   * "transport_error": the link was lost. "bad_frame": the server sent a damaged or too large frame.
   * An overflow: more than `maxBuffered` was waiting.
   */
  cause: "remote_close" | "local_close" | "close_timeout" | "transport_error" | "bad_frame"
    | "send_overflow" | "receive_overflow";
  /** The game's own, or 0. */
  code: number;
  /** What the end that closed has said, or what went wrong. For a server's fault or shutdown, the cause. */
  text: string;
}

export interface Connection {
  readonly transport: "webrtc" | "websocket";
  /** Why WebRTC was given up, or "" if it was not. */
  readonly fallbackReason: string;
  /** The bytes that were sent and have not yet left the browser. */
  readonly bufferedAmount: number;
  /** Packets wait until it is set. The bytes are yours to keep, but may be a part of a larger buffer. */
  onpacket: ((bytes: Uint8Array, channel: number) => void) | null;
  /** Called once, after the last packet, also if it is set after the connection has ended. */
  onclose: ((reason: CloseReason) => void) | null;
  /**
   * Copies a packet, or a string as UTF-8. Returns false if the connection is closing or closed.
   * Throws for a packet that is empty or too large: it must fit `maxBatch`, and under "raw" 256 KiB.
   */
  send(packet: ArrayBuffer | ArrayBufferView | string, options?: SendOptions): boolean;
  /**
   * Delivers what was sent, and then the code and the first 123 bytes of the text. No more packets come.
   * The code is 0, or from 4000 to 4999.
   */
  close(code?: number, text?: string): void;
}

/** What connect() rejects with, unless an option is wrong. */
export interface ConnectError extends Error {
  name: "ConnectError";
  /**
   * "refused": the WebRTC listener refused the token, is full or is not accepting. The message says why.
   * "wrong_format": it has the other format. After these two, WebSocket is not tried.
   * "unreachable": no transport connected, and the message says what happened to each.
   */
  kind: "refused" | "wrong_format" | "unreachable";
  /** The HTTP status of a refusal, or 0. */
  status: number;
}

/** Connects by WebRTC or, failing that, by WebSocket. */
export function connect(options: ConnectOptions): Promise<Connection>;
