/** @file
 * Endpoints, with their handlers and hooks. Include tickferry/tickferry.h. */
#ifndef TICKFERRY_C_ENDPOINTS_H
#define TICKFERRY_C_ENDPOINTS_H

#include "keys.h"
#include "runtime.h"
#include "transports.h"

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup c_endpoints Endpoints
 * @ingroup c
 * One game thread's connections. Game thread, where their callbacks run and are freed too.
 * @{ */

/** One game thread's connections. */
typedef struct tickferry_endpoint tickferry_endpoint;
/** One connection. The library frees it, once the close handler has returned or it has been moved. */
typedef struct tickferry_connection tickferry_connection;
/** A packet on its way through the hooks. It lasts until the hook returns, and only its type is checked. */
typedef struct tickferry_event tickferry_event;

/** Values of `direction`. */
enum { TICKFERRY_BOTH = 0, TICKFERRY_OUTBOUND = 1, TICKFERRY_INBOUND = 2 };

/** For tickferry_endpoint_open(). */
typedef struct tickferry_connection_options {
  size_t size;
  int32_t is_client; /**< The two ends of a native connection must differ. */
  const char* name;  /**< For logs and the inspector. */
  const char* pool;
  const char* format;       /**< Spelt as in the configuration, whose [codec] table is the default. */
  const char* compression;  /**< As for `format`. */
  const char* cipher;       /**< As for `format`. */
  const size_t* piece_size; /**< For "nethernet". 0: the transport cuts and joins. Null: as in [codec]. */
  /** For the server. It makes the connection secure: native, compressed, encrypted and activated, with no
   * further call. Packets that are sent meanwhile wait for the handshake. Null: as in [handshake]. */
  tickferry_identity* identity;
  /** For the client, with the same effect as `identity`. It implies `is_client`. */
  const tickferry_public_key* server_key;
} tickferry_connection_options;

/** Takes a received packet. If it fails, its connection closes with the cause "handler_error". */
typedef tickferry_result (*tickferry_packet_handler)(void* context, tickferry_connection* connection,
                                                     const uint8_t* packet, size_t size);
/** Sees a packet on its way. If it fails, its connection closes with the cause "handler_error". */
typedef tickferry_result (*tickferry_hook)(void* context, tickferry_connection* connection,
                                           const uint8_t* packet, size_t size, tickferry_event* event);
/** `cause` is a name such as "remote_close". tickferry_connection_get_close_reason() has it as a number, with
 * the code. */
typedef void (*tickferry_close_handler)(void* context, tickferry_connection* connection, const char* cause,
                                        const char* detail);
/** For tickferry_endpoint_on_writable(). */
typedef void (*tickferry_writable_handler)(void* context, tickferry_connection* connection);
/** `arrived` is 1 if the peer has the packet for its game, or 0 if that is not known. */
typedef void (*tickferry_receipt_handler)(void* context, tickferry_connection* connection, uint64_t tag,
                                          int32_t arrived);
/** For tickferry_endpoint_on_open() and tickferry_connection_move(). */
typedef tickferry_result (*tickferry_arrival_handler)(void* context, tickferry_connection* connection);

/** The caller becomes its game thread, until tickferry_site_bind() moves that. Names are as for a runtime's
 * sites. An endpoint has one handle at a time. The runtime frees it, unless tickferry_endpoint_release() does
 * so earlier. */
TICKFERRY_API tickferry_result tickferry_runtime_endpoint(tickferry_runtime* runtime, const char* name,
                                                          tickferry_endpoint** endpoint);
/** Not from one of its callbacks. Closes its connections, and frees them, its groups, its handlers, its
 * hooks and its login. It also closes those on their way to it, and first waits for any call that is moving
 * one there. For up to two seconds, it serves the transports that need this thread to take what was sent. */
TICKFERRY_API tickferry_result tickferry_endpoint_release(tickferry_endpoint* endpoint);
/** Frees `transport`, even if it fails. The codec runs on the game thread until
 * tickferry_connection_activate(). */
TICKFERRY_API tickferry_result tickferry_endpoint_open(tickferry_endpoint* endpoint,
                                                       tickferry_transport* transport,
                                                       const tickferry_connection_options* options,
                                                       tickferry_connection** connection);
/** As tickferry_site_drain(), but it first reads polled transports. */
TICKFERRY_API tickferry_result tickferry_endpoint_drain(tickferry_endpoint* endpoint, int64_t budget,
                                                        tickferry_drain_result* result);
/** Hands every open batch to its loop. Call it at the end of each tick. */
TICKFERRY_API tickferry_result tickferry_endpoint_flush(tickferry_endpoint* endpoint);
/** For the last tick, and not from a hook or a transport. Flushes, and waits up to `patience` until the
 * transports have taken all that was sent, without calling a handler. Gives 1 if they have, or 0. */
TICKFERRY_API tickferry_result tickferry_endpoint_finish_sending(tickferry_endpoint* endpoint,
                                                                 int64_t patience);

/** For tickferry_endpoint_begin_tick(): one more than the last tick's number, or 0. */
#define TICKFERRY_NEXT_TICK UINT64_MAX
/** Marks one tick of the game for the inspector, and ends the last one if that is still open. Leave the wait
 * for the next tick outside it. `span` gets what tickferry_endpoint_end_span() takes, and may be null. */
TICKFERRY_API tickferry_result tickferry_endpoint_begin_tick(tickferry_endpoint* endpoint, uint64_t number,
                                                             uint64_t* span);
/** Marks a piece of the game's own work. The name is `size` bytes, and is copied when it is first seen. */
TICKFERRY_API tickferry_result tickferry_endpoint_begin_span(tickferry_endpoint* endpoint, const char* name,
                                                             size_t size, uint64_t* span);
/** Ends a tick or a span, and those that are open inside it. It may have ended already: with the span, drain
 * or tick around it. */
TICKFERRY_API tickferry_result tickferry_endpoint_end_span(tickferry_endpoint* endpoint, uint64_t span);

/** Replaces the last handler, and null clears it. A drain calls it for each connection that a listener
 * brings, before that one's first packet. If it fails, the connection closes with the cause "handler_error".
 */
TICKFERRY_API tickferry_result tickferry_endpoint_on_open(tickferry_endpoint* endpoint,
                                                          tickferry_arrival_handler handler, void* context,
                                                          tickferry_free free_context);
/** Replaces the last handler, and null clears it. With no packet handler, packets wait to be received. */
TICKFERRY_API tickferry_result tickferry_endpoint_on_packet(tickferry_endpoint* endpoint,
                                                            tickferry_packet_handler handler, void* context,
                                                            tickferry_free free_context);
/** Replaces the last handler, and null clears it. It is called once for each connection. */
TICKFERRY_API tickferry_result tickferry_endpoint_on_close(tickferry_endpoint* endpoint,
                                                           tickferry_close_handler handler, void* context,
                                                           tickferry_free free_context);
/** Replaces the last handler, and null clears it. It is called when a connection's congested channel is back
 * at its low watermark. */
TICKFERRY_API tickferry_result tickferry_endpoint_on_writable(tickferry_endpoint* endpoint,
                                                              tickferry_writable_handler handler,
                                                              void* context, tickferry_free free_context);
/** Replaces the last handler, and null clears it. It gets the verdicts on
 * tickferry_connection_send_tracked(). */
TICKFERRY_API tickferry_result tickferry_endpoint_on_receipt(tickferry_endpoint* endpoint,
                                                             tickferry_receipt_handler handler, void* context,
                                                             tickferry_free free_context);

/** As tickferry_endpoint_on_open(). Revoking `owner`, which may be null, clears the handler, and frees the
 * context on that thread. */
TICKFERRY_API tickferry_result tickferry_endpoint_on_open_owned(tickferry_endpoint* endpoint,
                                                                tickferry_owner* owner,
                                                                tickferry_arrival_handler handler,
                                                                void* context, tickferry_free free_context);
/** The same for tickferry_endpoint_on_packet(). */
TICKFERRY_API tickferry_result tickferry_endpoint_on_packet_owned(tickferry_endpoint* endpoint,
                                                                  tickferry_owner* owner,
                                                                  tickferry_packet_handler handler,
                                                                  void* context, tickferry_free free_context);
/** The same for tickferry_endpoint_on_close(). */
TICKFERRY_API tickferry_result tickferry_endpoint_on_close_owned(tickferry_endpoint* endpoint,
                                                                 tickferry_owner* owner,
                                                                 tickferry_close_handler handler,
                                                                 void* context, tickferry_free free_context);
/** The same for tickferry_endpoint_on_writable(). */
TICKFERRY_API tickferry_result tickferry_endpoint_on_writable_owned(tickferry_endpoint* endpoint,
                                                                    tickferry_owner* owner,
                                                                    tickferry_writable_handler handler,
                                                                    void* context,
                                                                    tickferry_free free_context);
/** The same for tickferry_endpoint_on_receipt(). */
TICKFERRY_API tickferry_result tickferry_endpoint_on_receipt_owned(tickferry_endpoint* endpoint,
                                                                   tickferry_owner* owner,
                                                                   tickferry_receipt_handler handler,
                                                                   void* context,
                                                                   tickferry_free free_context);

/** For tickferry_endpoint_add_hook(). */
typedef struct tickferry_hook_options {
  size_t size;
  const uint16_t* types; /**< Only for these Bedrock packet ids or, in another format, first bytes. */
  size_t type_count;
  tickferry_owner* owner; /**< Revoking it removes the hook, and frees the context on that thread. */
} tickferry_hook_options;

/** `direction` is outbound or inbound. Hooks run in the order they were added. `id` may be null. */
TICKFERRY_API tickferry_result tickferry_endpoint_add_hook(tickferry_endpoint* endpoint, int32_t direction,
                                                           tickferry_hook hook, void* context,
                                                           tickferry_free free_context,
                                                           const tickferry_hook_options* options,
                                                           uint64_t* id);
/** Gives 1, or 0 if there is no such hook. */
TICKFERRY_API tickferry_result tickferry_endpoint_remove_hook(tickferry_endpoint* endpoint, uint64_t id);
/** Inside the hook. After a replacement, the bytes that the hook was given may be gone. */
TICKFERRY_API tickferry_result tickferry_event_replace(tickferry_event* event, const void* packet,
                                                       size_t size);
/** Inside the hook. The packet goes no further. */
TICKFERRY_API tickferry_result tickferry_event_cancel(tickferry_event* event);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
