/** @file
 * Transports. Include tickferry/tickferry.h. */
#ifndef TICKFERRY_C_TRANSPORTS_H
#define TICKFERRY_C_TRANSPORTS_H

#include "results.h"

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup c_transports Transports
 * @ingroup c
 * Each carries one connection's frames. Any thread.
 * @{ */

/** Carries one connection's frames. */
typedef struct tickferry_transport tickferry_transport;
/** A transport's way into its connection. No call on it blocks. One may run the site's wake callback. */
typedef struct tickferry_inlet tickferry_inlet;
/** One UDP socket that speaks ENet. */
typedef struct tickferry_enet tickferry_enet;

/** Values of `reliability`. */
enum {
  TICKFERRY_RELIABLE_ORDERED = 0,
  TICKFERRY_RELIABLE = 1,
  TICKFERRY_UNRELIABLE_SEQUENCED = 2,
  TICKFERRY_UNRELIABLE = 3
};

/** Your own transport. Only `send` or `send_on` is needed, and a callback that fails closes the connection.
 * They run on the game thread unless a flag allows a worker. No two overlap, except `receive` with those that
 * a worker calls. */
typedef struct tickferry_transport_callbacks {
  size_t size;
  void* context;
  tickferry_free free_context;
  int32_t worker_may_send; /**< A worker may call the sends, `flush`, `barrier`, `resume` and `close`. */
  int32_t worker_may_free;
  /** Once, before any frame is sent, unless the connection is refused. Free the inlet with
   * tickferry_inlet_release(), at any time. */
  tickferry_result (*start)(void* context, tickferry_inlet* inlet);
  /** Takes a copy without blocking, and gives 1; or gives 0, and calls tickferry_inlet_writable() later. */
  tickferry_result (*send)(void* context, const uint8_t* frame, size_t size, int32_t reliability);
  /** After each batch's frames. */
  tickferry_result (*flush)(void* context);
  /** Only if frames can pass one another: from now on, none may pass the reliable ones sent so far. */
  tickferry_result (*barrier)(void* context);
  /** Makes the transport polled. Gives 1 and a frame that lasts until the next call, or 0 if there is
   * none. */
  tickferry_result (*receive)(void* context, const uint8_t** frame, size_t* size);
  /** Lets a feed answer TICKFERRY_FEED_PAUSED, and is called when there is room again. */
  tickferry_result (*resume)(void* context);
  /** Once, after the last send. What was taken should still be delivered. */
  tickferry_result (*close)(void* context);
  /** Called in place of `send`, for channels that can pass one another. Order must hold within each. */
  tickferry_result (*send_on)(void* context, uint8_t channel, const uint8_t* frame, size_t size,
                              int32_t reliability);
  const char* address; /**< The peer's, such as "203.0.113.7:5000" or "[2001:db8::7]:5000". */
} tickferry_transport_callbacks;

/** Free a transport with tickferry_endpoint_open(), or else with tickferry_transport_destroy(). */
TICKFERRY_API tickferry_result tickferry_transport_create(const tickferry_transport_callbacks* callbacks,
                                                          tickferry_transport** transport);
/** Two transports joined in memory. */
TICKFERRY_API tickferry_result tickferry_transport_create_pair(tickferry_transport** first,
                                                               tickferry_transport** second);
/** Frees one that was not given to tickferry_endpoint_open(). */
TICKFERRY_API tickferry_result tickferry_transport_destroy(tickferry_transport* transport);

/** What tickferry_inlet_feed() gives. */
enum { TICKFERRY_FEED_ACCEPTED = 0, TICKFERRY_FEED_PAUSED = 1, TICKFERRY_FEED_CLOSED = 2 };

/** One whole frame. Gives a TICKFERRY_FEED value. */
TICKFERRY_MUST_USE
TICKFERRY_API tickferry_result tickferry_inlet_feed(tickferry_inlet* inlet, const void* frame, size_t size);
/** The other end has left or, with an `error`, the transport has failed. */
TICKFERRY_API tickferry_result tickferry_inlet_close(tickferry_inlet* inlet, const char* error);
/** The `send` callback is worth trying again. */
TICKFERRY_API tickferry_result tickferry_inlet_writable(tickferry_inlet* inlet);
/** Bytes that `send` took and the other end does not have yet. They count against the send limits. */
TICKFERRY_API tickferry_result tickferry_inlet_set_backlog(tickferry_inlet* inlet, size_t bytes);
/** For tickferry_connection_get_info(). `loss` is from 0 to 1. */
TICKFERRY_API tickferry_result tickferry_inlet_set_quality(tickferry_inlet* inlet, int64_t rtt, double loss);
/** Frees the handle, at any time. */
TICKFERRY_API tickferry_result tickferry_inlet_release(tickferry_inlet* inlet);

/** For tickferry_enet_create(). */
typedef struct tickferry_enet_options {
  size_t size;
  int32_t client_only;    /**< It takes no connections, and its port is any free one. */
  size_t max_connections; /**< By default 4,095, which is ENet's own limit. */
  size_t max_frame;       /**< By default 20 MiB. */
  int64_t timeout;        /**< For connecting, and for a silent peer; by default ten seconds. */
  size_t channels;        /**< 1 to 32; by default 4. A connection has the smaller number of its two ends. */
  /** Asked on the I/O thread about each new peer, so it must be quick. It gives 1; or 0, or a failure, to
   * refuse that peer. The context is freed with the host. */
  tickferry_result (*admit)(void* context, const char* address);
  void* context;
  tickferry_free free_context;
} tickferry_enet_options;

/** One UDP socket and its I/O thread. Addresses are numeric IPv4, and port 0 picks a free one. Free it with
 * tickferry_enet_destroy(). */
TICKFERRY_API tickferry_result tickferry_enet_create(const char* address, uint16_t port,
                                                     const tickferry_enet_options* options,
                                                     tickferry_enet** host);
/** For the last tick. Flushes its connections, and waits up to two seconds until it has taken what they sent.
 * Gives 1; or 0, and does nothing, while one is open on another game thread, or inside a hook or a transport.
 */
TICKFERRY_API tickferry_result tickferry_enet_flush(tickferry_enet* host);
/** Does the same for the calling thread's connections, and waits for what other threads have flushed. It then
 * delivers for up to two seconds, and joins its thread. */
TICKFERRY_API tickferry_result tickferry_enet_destroy(tickferry_enet* host);
/** Gives the port. */
TICKFERRY_API tickferry_result tickferry_enet_port(tickferry_enet* host);
/** Gives 1 and the transport of a new peer, or 0. It does not block. */
TICKFERRY_API tickferry_result tickferry_enet_accept(tickferry_enet* host, tickferry_transport** transport);
/** Returns at once. If there is no answer, the connection ends with the cause "transport_error". */
TICKFERRY_API tickferry_result tickferry_enet_connect(tickferry_enet* host, const char* address,
                                                      uint16_t port, tickferry_transport** transport);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
