/** @file
 * The keys of the secure handshake, and of tokens. Include tickferry/tickferry.h. */
#ifndef TICKFERRY_C_KEYS_H
#define TICKFERRY_C_KEYS_H

#include "results.h"

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup c_keys Keys
 * @ingroup c
 * The keys of the secure handshake, and those that sign tokens. Any thread.
 * @{ */

/** A server's lasting key pair. */
typedef struct tickferry_identity tickferry_identity;
/** What a client knows its server by: an X25519 public key. It is no secret. */
typedef struct tickferry_public_key {
  uint8_t bytes[32];
} tickferry_public_key;

/** Makes a new one. Free any identity with tickferry_identity_destroy(). */
TICKFERRY_API tickferry_result tickferry_identity_generate(tickferry_identity** identity);
/** From a file of `tickferry keygen`. Anything else gives TICKFERRY_BAD_CONFIG. */
TICKFERRY_API tickferry_result tickferry_identity_load(const char* file, tickferry_identity** identity);
/** As tickferry_identity_load(), from that file's text. */
TICKFERRY_API tickferry_result tickferry_identity_parse(const char* text, tickferry_identity** identity);
/** Frees it. The connections that were opened with it go on. */
TICKFERRY_API tickferry_result tickferry_identity_destroy(tickferry_identity* identity);
/** The key that its clients need. */
TICKFERRY_API tickferry_result tickferry_identity_public_key(tickferry_identity* identity,
                                                             tickferry_public_key* key);
/** The text of its file, which holds the private key. Free it with tickferry_text_free(). */
TICKFERRY_API tickferry_result tickferry_identity_secret_text(tickferry_identity* identity, char** text);
/** From 64 hex digits. */
TICKFERRY_API tickferry_result tickferry_public_key_parse(const char* text, tickferry_public_key* key);
/** To 64 hex digits. Free the text with tickferry_text_free(). */
TICKFERRY_API tickferry_result tickferry_public_key_text(const tickferry_public_key* key, char** text);

/** What signs tokens: a shared secret for HS256, or a PEM private key for ES256. */
typedef struct tickferry_token_key tickferry_token_key;

/** For tickferry_token_key_issue(). */
typedef struct tickferry_token_options {
  size_t size;
  const char* subject;  /**< Who the player is. It must be set. */
  const char* audience; /**< That of the listener that it is for. It must be set. */
  int64_t lifetime;     /**< By default a minute. */
  const char* claims;   /**< Further ones, as a JSON object. */
} tickferry_token_options;

/** A file that holds no such key gives TICKFERRY_BAD_CONFIG. Free it with tickferry_token_key_destroy(). */
TICKFERRY_API tickferry_result tickferry_token_key_load(const char* file, tickferry_token_key** key);
/** As tickferry_token_key_load(), from that file's contents. */
TICKFERRY_API tickferry_result tickferry_token_key_parse(const void* contents, size_t size,
                                                         tickferry_token_key** key);
/** Wipes and frees it. Its tokens stay good. */
TICKFERRY_API tickferry_result tickferry_token_key_destroy(tickferry_token_key* key);
/** A JWT that lets one client in, once. Free it with tickferry_text_free(). */
TICKFERRY_API tickferry_result tickferry_token_key_issue(tickferry_token_key* key,
                                                         const tickferry_token_options* options,
                                                         char** token);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
