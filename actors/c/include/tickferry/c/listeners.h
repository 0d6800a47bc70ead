/** @file
 * Listening and connecting by URL. Include tickferry/tickferry.h. */
#ifndef TICKFERRY_C_LISTENERS_H
#define TICKFERRY_C_LISTENERS_H

#include "endpoints.h"

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup c_listeners Listeners
 * @ingroup c
 * Listening and connecting by URL, such as "quic://[::]:7777". What would be in the clear, unless `format`
 * or `cipher` asks for just that, gives TICKFERRY_INVALID_ARGUMENT.
 * @{ */

/** A handle to a listener, for any thread. The runtime owns the listener, and the handle may outlive both. */
typedef struct tickferry_listener tickferry_listener;

/** A bad link for tests: what one end of a QUIC connection does to its own datagrams, in each direction. */
typedef struct tickferry_link_simulation {
  size_t size;
  double loss;               /**< The share that is lost, from 0 to 1. */
  int64_t delay;             /**< One way, so the ping grows by twice this. */
  int64_t jitter;            /**< Each datagram waits up to this much more. */
  size_t rate;               /**< Bytes a second, with IP and UDP headers; by default no limit. */
  size_t queue;              /**< Bytes that may wait for that rate; by default 64 KiB. Any more are lost. */
  int64_t new_address_every; /**< A client takes a new port this often; by default never. */
  int32_t reorder;           /**< Whether jitter lets a datagram pass another. */
  int32_t policer; /**< Nothing waits for the rate, and `queue` is the burst that may pass at once. */
  uint32_t seed;   /**< By default 1. The same seed loses and delays the same datagrams, by their count. */
  uint32_t unused;
} tickferry_link_simulation;

/** Points `json` at the key set of Bedrock's issuer, which must last until its next call or until its context
 * is freed. It is called on a thread of its own, and may block or fail. */
typedef tickferry_result (*tickferry_key_set_source)(void* context, const char** json);

/** For tickferry_endpoint_listen(). */
typedef struct tickferry_listen_options {
  size_t size;
  const char* name; /**< For tickferry_runtime_listener() and the inspector; by default its URL. */
  const char* pool;
  tickferry_identity* identity; /**< Makes each connection secure. Null: as in [handshake]. */
  const char* format;           /**< By default "native", or Bedrock's for its two schemes. */
  const char* cipher;           /**< For a game that has its own handshake, and activates each connection. */
  const char* certificate_file; /**< For wss://, quic:// and offers by HTTPS, as is the next. */
  const char* key_file;
  int64_t timeout; /**< For a peer that is connecting, or is silent; by default 10 s, or 30 s for quic://. */
  /** Asked on the I/O thread about each new peer, so it must be quick. It gives 1; or 0, or a failure, to
   * refuse that peer. The context is freed once the runtime and the listener's handles all are. */
  tickferry_result (*admit)(void* context, const char* address);
  void* context;
  tickferry_free free_context;
  const char* origins; /**< The web pages that may connect, with spaces between them, or "*". Null: any over
                          WebSocket, and no other origin over webrtc://. */
  int32_t text;        /**< For "raw" over WebSocket: a packet that is UTF-8 leaves as a text message. */
  uint32_t unused;
  /** For quic://, wss:// and webrtc://: only a peer with a token gets in. The file holds a shared secret for
   * HS256, or a PEM key for ES256. */
  const char* token_key_file;
  const char* audience; /**< What a token's `aud` must name. It goes with `token_key_file`. */
  const tickferry_link_simulation* simulate; /**< For quic://: a bad link to each peer. */
  /** For webrtc:// and nethernet:// behind NAT: the public addresses, with spaces between them. */
  const char* advertise;
  int32_t offline; /**< For nethernet://: admits players who are not signed in. */
  uint32_t also_unused;
  tickferry_key_set_source key_set; /**< For nethernet://, in place of the [bedrock] table's file or URL. */
  void* key_set_context;
  tickferry_free free_key_set_context;
} tickferry_listen_options;

/** For tickferry_endpoint_connect(). */
typedef struct tickferry_connect_options {
  size_t size;
  const char* name; /**< For logs and the inspector. */
  const char* pool;
  const tickferry_public_key* server_key; /**< Makes the connection secure. Null: as in [handshake]. */
  const char* format;                     /**< This and the next are as for a listener. */
  const char* cipher;
  const char* ca_file; /**< For wss://, and quic:// with no server_key; by default the system's. */
  int64_t timeout;     /**< For a lookup, for connecting, and for silence; by default as for a listener. */
  int32_t text;        /**< As for a listener. */
  uint32_t unused;
  const char* token; /**< For quic:// and wss://, which send it only once they have checked the server. */
  const tickferry_link_simulation* simulate; /**< For quic://. Null: as in [simulate]. */
} tickferry_connect_options;

/** Game thread. Takes connections until the runtime shuts down; port 0 picks a free one. While nobody holds
 * the endpoint, a drain closes them. `listener` may be null; if not, free it with
 * tickferry_listener_release(). */
TICKFERRY_API tickferry_result tickferry_endpoint_listen(tickferry_endpoint* endpoint, const char* url,
                                                         const tickferry_listen_options* options,
                                                         tickferry_listener** listener);
/** Game thread. It never blocks, and packets may be sent at once. If the name is unknown, or the server
 * refuses or does not answer, the connection ends with the cause "transport_error". */
TICKFERRY_API tickferry_result tickferry_endpoint_connect(tickferry_endpoint* endpoint, const char* url,
                                                          const tickferry_connect_options* options,
                                                          tickferry_connection** connection);
/** The listener of that name, such as one of [listeners]. Free it with tickferry_listener_release(). */
TICKFERRY_API tickferry_result tickferry_runtime_listener(tickferry_runtime* runtime, const char* name,
                                                          tickferry_listener** listener);
/** Gives the port in use. */
TICKFERRY_API tickferry_result tickferry_listener_port(tickferry_listener* listener);
/** New peers are refused from now on, and those that have connected stay. */
TICKFERRY_API tickferry_result tickferry_listener_stop_accepting(tickferry_listener* listener);
/** Undoes that. After a shutdown it does nothing. */
TICKFERRY_API tickferry_result tickferry_listener_start_accepting(tickferry_listener* listener);
/** For raknet://: what a client's list of servers is told. */
TICKFERRY_API tickferry_result tickferry_listener_set_status(tickferry_listener* listener, const char* text);
/** Frees the handle. The listener goes on. */
TICKFERRY_API tickferry_result tickferry_listener_release(tickferry_listener* listener);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
