/** @file
 * Minecraft Bedrock's login, for a server. Include tickferry/tickferry.h. */
#ifndef TICKFERRY_C_BEDROCK_H
#define TICKFERRY_C_BEDROCK_H

#include "listeners.h"

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup c_bedrock Bedrock's login
 * @ingroup c
 * Game thread. A library that was built without listeners gives TICKFERRY_INVALID_STATE.
 * @{ */

/** Takes an endpoint's Bedrock connections from their first packet to activation. No hook or packet handler
 * sees one that is logging in. */
typedef struct tickferry_login tickferry_login;

/** For tickferry_login_create(). The runtime's [bedrock] table has the rest. */
typedef struct tickferry_login_options {
  size_t size;
  const int32_t* protocols; /**< The versions that the game speaks, such as 2169. There must be one. */
  size_t protocol_count;
  tickferry_key_set_source key_set; /**< In place of the [bedrock] table's file or URL. */
  void* context;
  tickferry_free free_context;
  const char* chain_root; /**< The root of an older client's chain, as DER in base64; by default Mojang's. */
  size_t max_client_data; /**< In bytes, as sent; by default 4 MiB. */
  int32_t offline;        /**< Admits players who are not signed in, under any name. */
  uint32_t unused;
} tickferry_login_options;

/** Who has logged in. No text is null. */
typedef struct tickferry_player {
  size_t size;
  const char* name; /**< Printable, of 1 to 64 bytes. It can change, so keep data under the next two. */
  const char* xuid; /**< The account's number, in decimal. Empty unless `signed_in`. */
  const char* uuid; /**< As 36 characters. */
  const char* client_data; /**< A JSON object with the skin. The client writes it, so trust none of it. */
  int32_t protocol;
  int32_t signed_in; /**< The issuer vouches for the name and the XUID. */
} tickferry_player;

/** The key that has signed a NetherNet offer: P-384, as a DER SubjectPublicKeyInfo. */
typedef struct tickferry_offer_key {
  uint8_t bytes[120];
} tickferry_offer_key;

/** Takes a player in place of the open handler. If it fails, the connection closes with the cause
 * "handler_error". */
typedef tickferry_result (*tickferry_player_handler)(void* context, tickferry_connection* connection,
                                                     const tickferry_player* player);

/** It takes every connection in one of Bedrock's formats that the endpoint's listeners bring, so make it
 * before the first drain. An endpoint has one at a time, and frees it, unless tickferry_login_destroy() does
 * so earlier. */
TICKFERRY_API tickferry_result tickferry_login_create(tickferry_endpoint* endpoint,
                                                      const tickferry_login_options* options,
                                                      tickferry_login** login);
/** Players stay. Those who are logging in are refused, as are newcomers until the endpoint has another login.
 * It waits for a call of `key_set`. */
TICKFERRY_API tickferry_result tickferry_login_destroy(tickferry_login* login);
/** Replaces the last handler. With null, everyone is refused. The connection is activated, has been sent
 * PlayStatus with `login_success`, and comes to the endpoint's close handler in the end. */
TICKFERRY_API tickferry_result tickferry_login_on_player(tickferry_login* login,
                                                         tickferry_player_handler handler, void* context,
                                                         tickferry_free free_context);
/** Replaces the last handler, and null clears it. It gets the connections that were refused, took too long,
 * or left. A listener's connection has a handle only during that call. */
TICKFERRY_API tickferry_result tickferry_login_on_failure(tickferry_login* login,
                                                          tickferry_close_handler handler, void* context,
                                                          tickferry_free free_context);
/** Takes a connection from tickferry_endpoint_open(), before the next drain. It comes to the close handler
 * even if it fails. `offer_key` may be null, and over NetherNet nobody then counts as signed in. */
TICKFERRY_API tickferry_result tickferry_login_begin(tickferry_login* login, tickferry_connection* connection,
                                                     const tickferry_offer_key* offer_key);

/** For a login of your own, before activation. Gives 1 and the key that a nethernet:// listener has found to
 * have signed this connection's offer, or 0. */
TICKFERRY_API tickferry_result tickferry_bedrock_offer_key(tickferry_connection* connection,
                                                           tickferry_offer_key* key);
/** Shows `message` to a client of that protocol, and closes with a linger in which it can read that. */
TICKFERRY_API tickferry_result tickferry_bedrock_kick(tickferry_connection* connection, int32_t protocol,
                                                      const char* message);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
