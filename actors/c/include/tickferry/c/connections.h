/** @file
 * Connections and groups. Include tickferry/tickferry.h. */
#ifndef TICKFERRY_C_CONNECTIONS_H
#define TICKFERRY_C_CONNECTIONS_H

#include "endpoints.h"

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup c_connections Connections
 * @ingroup c
 * Game thread. Sends, switches, flushes and the close take effect in the order of their calls.
 * @{ */

/** What tickferry_connection_send() gives. */
enum {
  TICKFERRY_SEND_QUEUED = 0,
  TICKFERRY_SEND_CONGESTED = 1, /**< Queued; send less on that channel until the writable handler runs. */
  TICKFERRY_SEND_CANCELLED = 2, /**< By a hook. */
  TICKFERRY_SEND_FULL = 3,
  TICKFERRY_SEND_TOO_LARGE = 4,
  TICKFERRY_SEND_CLOSED = 5
};

/** What tickferry_connection_try_receive() gives. */
enum { TICKFERRY_RECEIVE_NO_DATA = 0, TICKFERRY_RECEIVE_PACKET = 1, TICKFERRY_RECEIVE_ENDED = 2 };

/** Why a connection has ended. Every cause after the first three is a fault. */
enum {
  TICKFERRY_CAUSE_LOCAL_CLOSE = 0,
  TICKFERRY_CAUSE_REMOTE_CLOSE = 1,
  TICKFERRY_CAUSE_SHUTDOWN = 2,
  TICKFERRY_CAUSE_BAD_HEADER = 3,
  TICKFERRY_CAUSE_BAD_CHECKSUM = 4,
  TICKFERRY_CAUSE_UNKNOWN_COMPRESSION = 5,
  TICKFERRY_CAUSE_BAD_COMPRESSED_DATA = 6,
  TICKFERRY_CAUSE_TOO_LARGE = 7,
  TICKFERRY_CAUSE_TRUNCATED_BATCH = 8,
  TICKFERRY_CAUSE_TOO_MANY_PACKETS = 9,
  TICKFERRY_CAUSE_EMPTY_PACKET = 10,
  TICKFERRY_CAUSE_RATE_LIMITED = 11,
  TICKFERRY_CAUSE_RECEIVE_OVERFLOW = 12,
  TICKFERRY_CAUSE_SEND_OVERFLOW = 13,
  TICKFERRY_CAUSE_HANDSHAKE_TIMEOUT = 14,
  TICKFERRY_CAUSE_CLOSE_TIMEOUT = 15,
  TICKFERRY_CAUSE_TOO_MANY_CONNECTIONS = 16,
  TICKFERRY_CAUSE_TRANSPORT_ERROR = 17,
  TICKFERRY_CAUSE_PEER_ERROR = 18,    /**< A peer of a C++ host threw. */
  TICKFERRY_CAUSE_HANDLER_ERROR = 19, /**< A handler or a hook failed. */
  TICKFERRY_CAUSE_BAD_COUNTER = 20,   /**< This and the next two are about NetherNet's pieces. */
  TICKFERRY_CAUSE_EMPTY_PIECE = 21,
  TICKFERRY_CAUSE_TOO_MANY_PIECES = 22,
  TICKFERRY_CAUSE_BAD_HANDSHAKE = 23, /**< This and the next two are about the secure handshake. */
  TICKFERRY_CAUSE_WRONG_SERVER_KEY = 24,
  TICKFERRY_CAUSE_REPLAYED_HANDSHAKE = 25,
  TICKFERRY_CAUSE_BAD_TOKEN = 26 /**< The listener has refused this client's token. */
};

/** For tickferry_connection_get_close_reason(). */
typedef struct tickferry_close_reason {
  size_t size;
  const char* detail; /**< Never null. It lasts as long as the connection's handle. */
  int32_t cause;      /**< A TICKFERRY_CAUSE value. */
  uint32_t code;      /**< This end's or, for TICKFERRY_CAUSE_REMOTE_CLOSE, the peer's. */
} tickferry_close_reason;

/** How to send a packet. Bedrock's ciphers and "aes-gcm" ignore `reliability` and `channel`. */
typedef struct tickferry_send_options {
  size_t size;
  int32_t reliability;
  int32_t incompressible;
  size_t channel; /**< Below `limits.channels`. Order holds within one, and none waits for another. */
} tickferry_send_options;

/** What one peer may send in a second. 0 is no limit, and null leaves that one as it was. */
typedef struct tickferry_rate_limits {
  size_t size;
  const size_t* packet_rate;
  const size_t* byte_rate;
} tickferry_rate_limits;

/** About the peer and the link. What the transport does not supply is empty or zero. */
typedef struct tickferry_connection_info {
  size_t size;
  const char* address;    /**< The peer's. Never null. It lasts as long as the handle. */
  int64_t rtt;            /**< The round trip, smoothed. */
  double loss;            /**< From 0 to 1: the share of recent reliable datagrams that were sent again. */
  uint64_t stale_packets; /**< Unreliable ones that were dropped here, under congestion. */
  uint32_t close_code;    /**< In the close handler: this end's code or, for "remote_close", the peer's. */
  uint32_t unused;
  uint64_t send_rate;  /**< Bytes a second that the link to the peer has been found to carry. */
  uint64_t sent_bytes; /**< All that was sent to the peer, with resends and IP headers. */
  int64_t since_heard; /**< How long the peer has been silent. */
} tickferry_connection_info;

/** What a peer's token says. No text is null, and each lasts as long as the connection's handle. */
typedef struct tickferry_claims {
  size_t size;
  const char* subject; /**< `sub`: who the player is. */
  size_t subject_size; /**< Its bytes, without the zero at its end. JSON lets it hold other zeros. */
  const char* id;      /**< `jti` */
  int64_t expires;     /**< `exp`, in seconds since 1970. */
  const char* json;    /**< All of its claims, the issuer's own too, as a JSON object. */
} tickferry_claims;

/** For tickferry_connection_close_with(). */
typedef struct tickferry_close_options {
  size_t size;
  const char* detail;
  int64_t linger;          /**< How long to wait for the peer to leave, after the last send. */
  uint32_t code;           /**< The game's own. */
  int32_t discard_backlog; /**< For a kick: what is queued is dropped, and there is no linger. */
} tickferry_close_options;

/** About a received packet. */
typedef struct tickferry_packet_info {
  size_t size;
  uint32_t type;    /**< A Bedrock packet's id or, in another format, its first byte. */
  uint32_t channel; /**< 0 if neither the transport nor the cipher carries channels. */
  int64_t arrival;  /**< When the transport handed its frame over, by tickferry_now(). */
} tickferry_packet_info;

/** How to compress. Zero keeps what was last set for sending, or else what the connection was opened with. */
typedef struct tickferry_compression_options {
  size_t size;
  const char* algorithm; /**< Spelt as in the configuration. */
  size_t threshold;      /**< A smaller batch is sent plain. */
  int32_t level;
  int32_t no_id_byte; /**< For Bedrock before protocol 649. */
} tickferry_compression_options;

/** Copies a packet of at least one byte into the open batch. Gives a TICKFERRY_SEND value. */
TICKFERRY_MUST_USE
TICKFERRY_API tickferry_result tickferry_connection_send(tickferry_connection* connection, const void* packet,
                                                         size_t size, const tickferry_send_options* options);
/** The same, in a frame of its own; here, null `options` send it as TICKFERRY_UNRELIABLE. If it is queued,
 * the receipt handler gets `tag` once, before the close handler. Only over QUIC is it known to arrive. */
TICKFERRY_MUST_USE
TICKFERRY_API tickferry_result tickferry_connection_send_tracked(tickferry_connection* connection,
                                                                 uint64_t tag, const void* packet,
                                                                 size_t size,
                                                                 const tickferry_send_options* options);
/** A send to each recipient, but a packet of `limits.broadcast_threshold` bytes or more is copied and
 * compressed once. Gives for how many it was queued. A handle that the library has freed is left out. After
 * an error, nothing was sent. */
TICKFERRY_API tickferry_result tickferry_endpoint_broadcast(tickferry_endpoint* endpoint,
                                                            tickferry_connection* const* recipients,
                                                            size_t count, const void* packet, size_t size,
                                                            const tickferry_send_options* options);
/** The bytes that wait to be sent on that channel, which its watermarks apply to. */
TICKFERRY_API tickferry_result tickferry_connection_backlog(tickferry_connection* connection, size_t channel,
                                                            size_t* bytes);
/** A channel's backlog goes before those of lower priority, and equal ones take turns. All begin at 0. */
TICKFERRY_API tickferry_result tickferry_connection_set_priority(tickferry_connection* connection,
                                                                 size_t channel, int32_t priority);
/** Sends the open batch now. Gives 1, or 0 if the connection is closing. After 1, `done`, which may be null,
 * is called once with whether the transport took the bytes: in a later drain, or else when the runtime is
 * destroyed. */
TICKFERRY_API tickferry_result tickferry_connection_flush(tickferry_connection* connection,
                                                          void (*done)(void* context, int32_t sent),
                                                          void* context, tickferry_free free_context);
/** With no packet handler: gives 1 and a packet that lasts until the next receive or drain, or 0. */
TICKFERRY_API tickferry_result tickferry_connection_receive(tickferry_connection* connection,
                                                            const uint8_t** packet, size_t* size);
/** The same, but it gives a TICKFERRY_RECEIVE value. TICKFERRY_RECEIVE_ENDED follows the last packet, and is
 * also the answer for a handle that the library has freed. */
TICKFERRY_API tickferry_result tickferry_connection_try_receive(tickferry_connection* connection,
                                                                const uint8_t** packet, size_t* size);
/** Any thread. The time on the steady clock that arrivals are read from. */
TICKFERRY_API int64_t tickferry_now(void);
/** About the packet that the packet handler has in hand, or that a receive has just
 * given. TICKFERRY_INVALID_STATE if the endpoint's last packet was not this connection's. */
TICKFERRY_API tickferry_result tickferry_connection_get_packet_info(tickferry_connection* connection,
                                                                    tickferry_packet_info* info);
/** Outbound, a switch follows the packets sent before it. Inbound, it is refused after activation. */
TICKFERRY_API tickferry_result tickferry_connection_enable_compression(
    tickferry_connection* connection, int32_t direction, const tickferry_compression_options* options);
/** `key` is 32 bytes. A direction can be given one only once. */
TICKFERRY_API tickferry_result tickferry_connection_enable_encryption(tickferry_connection* connection,
                                                                      int32_t direction, const uint8_t* key);
/** While input is held no packet is delivered, and before activation no frame is decoded. */
TICKFERRY_API tickferry_result tickferry_connection_hold_input(tickferry_connection* connection,
                                                               int32_t held);
/** Ends the handshake: the codec moves off the game thread, and the general limits apply. */
TICKFERRY_API tickferry_result tickferry_connection_activate(tickferry_connection* connection);
/** Replaces the name that logs and the inspector show. It is cut at 64 bytes. */
TICKFERRY_API tickferry_result tickferry_connection_set_name(tickferry_connection* connection,
                                                             const char* name);
/** In place of the [limits] table's, for the frames that are decoded from now on. */
TICKFERRY_API tickferry_result tickferry_connection_set_rate_limits(tickferry_connection* connection,
                                                                    const tickferry_rate_limits* limits);
/** Not from a hook or a transport. Hands the connection to another site of its runtime, whose endpoint must
 * have a handle. It gives 1, takes the connection out of its groups and frees this handle; or gives 0, and
 * changes nothing, if this end has closed it or the runtime is shutting down. After 1, a drain of that site
 * calls `arrived`, which may be null, with a new handle, before the packets that follow the one in hand. If
 * it fails, the connection closes with the cause "handler_error". If that endpoint is freed first, the
 * connection is closed and `arrived` is not called. The context is freed on the thread that does either. */
TICKFERRY_API tickferry_result tickferry_connection_move(tickferry_connection* connection, const char* site,
                                                         tickferry_arrival_handler arrived, void* context,
                                                         tickferry_free free_context);
/** Sends what is queued, waits up to `linger` for the peer to leave, and closes. `detail` may be null. */
TICKFERRY_API tickferry_result tickferry_connection_close(tickferry_connection* connection,
                                                          const char* detail, int64_t linger);
/** The same, with the game's own code. Over QUIC or WebSocket, or under a native cipher but "aes-gcm", the
 * peer gets it, and the beginning of `detail`. */
TICKFERRY_API tickferry_result tickferry_connection_close_with_code(tickferry_connection* connection,
                                                                    uint32_t code, const char* detail,
                                                                    int64_t linger);
/** The same, with all that a close can be told. */
TICKFERRY_API tickferry_result tickferry_connection_close_with(tickferry_connection* connection,
                                                               const tickferry_close_options* options);
/** Hands a QUIC client to the listener at `url`, where it shows `token`, which may be null. It first gets
 * what is queued, all that it has sent here is still delivered, and the close handler follows. Gives 1; or 0,
 * and changes nothing, if the connection is closing or is not a server's over QUIC. */
TICKFERRY_MUST_USE
TICKFERRY_API tickferry_result tickferry_connection_redirect(tickferry_connection* connection,
                                                             const char* url, const char* token);
/** Closes without waiting for the transport, and drops the open batch. */
TICKFERRY_API tickferry_result tickferry_connection_abort(tickferry_connection* connection,
                                                          const char* detail);
/** Gives 1 or 0. */
TICKFERRY_API tickferry_result tickferry_connection_is_open(tickferry_connection* connection);
/** Its id in logs and snapshots: never 0, and never reused within a runtime. */
TICKFERRY_API tickferry_result tickferry_connection_id(tickferry_connection* connection, uint64_t* id);
/** Fills in the peer's address, the link's quality and the close code. */
TICKFERRY_API tickferry_result tickferry_connection_get_info(tickferry_connection* connection,
                                                             tickferry_connection_info* info);
/** Gives 1, or 0 and empty claims if the peer has shown no token. */
TICKFERRY_API tickferry_result tickferry_connection_get_claims(tickferry_connection* connection,
                                                               tickferry_claims* claims);
/** Gives 1 once the connection has ended, as it has in the close handler; or else 0 and an empty reason. */
TICKFERRY_API tickferry_result tickferry_connection_get_close_reason(tickferry_connection* connection,
                                                                     tickferry_close_reason* reason);
/** Any thread. A name such as "remote_close", or "unknown". Nobody frees it. */
TICKFERRY_API const char* tickferry_cause_name(int32_t cause);
/** Attaches a pointer of yours, which moves with the connection. `free_data` may be null. It is called
 * exactly once: when the pointer is replaced, after the close handler, when the endpoint is freed, or if this
 * fails. To set the same pointer again frees nothing, and only replaces `free_data`. */
TICKFERRY_API tickferry_result tickferry_connection_set_user_data(tickferry_connection* connection,
                                                                  void* data, tickferry_free free_data);
/** That pointer, or null. */
TICKFERRY_API tickferry_result tickferry_connection_get_user_data(tickferry_connection* connection,
                                                                  void** data);

/** @} */

/** @defgroup c_groups Groups
 * @ingroup c
 * Sets of one endpoint's connections, which leave when they close. Game thread.
 * @{ */

/** A set of one endpoint's connections. */
typedef struct tickferry_group tickferry_group;

/** It is freed with its endpoint, unless tickferry_group_destroy() does so earlier. */
TICKFERRY_API tickferry_result tickferry_group_create(tickferry_endpoint* endpoint, tickferry_group** group);
/** Frees it. Its members stay open. */
TICKFERRY_API tickferry_result tickferry_group_destroy(tickferry_group* group);
/** Gives 1, or 0 if nothing changed. */
TICKFERRY_API tickferry_result tickferry_group_add(tickferry_group* group, tickferry_connection* connection);
/** Gives 1, or 0 if it is no member. */
TICKFERRY_API tickferry_result tickferry_group_remove(tickferry_group* group,
                                                      tickferry_connection* connection);
/** Gives the number of members. */
TICKFERRY_API tickferry_result tickferry_group_size(tickferry_group* group);
/** Gives the number of members, and writes up to `capacity` of them, in no particular order. */
TICKFERRY_API tickferry_result tickferry_group_members(tickferry_group* group, tickferry_connection** members,
                                                       size_t capacity);
/** A send to each member, for the price of one copy. Gives for how many it was queued. */
TICKFERRY_API tickferry_result tickferry_group_send(tickferry_group* group, const void* packet, size_t size,
                                                    const tickferry_send_options* options);
/** The same, to all but `skipped`, which may be null, no member, or a handle that the library has freed. */
TICKFERRY_API tickferry_result tickferry_group_send_except(tickferry_group* group,
                                                           tickferry_connection* skipped, const void* packet,
                                                           size_t size,
                                                           const tickferry_send_options* options);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
