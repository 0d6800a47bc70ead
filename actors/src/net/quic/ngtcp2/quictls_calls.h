/* ngtcp2's back end for OpenSSL is written for the fork quictls. These are the calls of that fork which it
 * makes, and which tls_session.cpp answers with the system's OpenSSL. */
#pragma once
#include <openssl/ssl.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#else
typedef enum {
  ssl_encryption_initial,
  ssl_encryption_early_data,
  ssl_encryption_handshake,
  ssl_encryption_application
} OSSL_ENCRYPTION_LEVEL;

typedef struct {
  int (*set_secrets)(SSL*, OSSL_ENCRYPTION_LEVEL, const uint8_t*, const uint8_t*, size_t);
  int (*add_handshake_data)(SSL*, OSSL_ENCRYPTION_LEVEL, const uint8_t*, size_t);
  int (*flush_flight)(SSL*);
  int (*send_alert)(SSL*, OSSL_ENCRYPTION_LEVEL, uint8_t);
} SSL_QUIC_METHOD;

/* A session installs its keys and passes on its messages itself, and takes none after the handshake. */
#define SSL_CTX_set_quic_method(context, method) ((void)(method))
#define SSL_process_quic_post_handshake(ssl) 1
#define SSL_provide_quic_data(ssl, level, data, size) \
  tickferry_tls_provide(ssl, (level) != ssl_encryption_initial, data, size)
#define SSL_set_quic_transport_params tickferry_tls_set_parameters
#define SSL_get_peer_quic_transport_params tickferry_tls_peer_parameters
#endif

int tickferry_tls_provide(SSL* ssl, int is_protected, const uint8_t* data, size_t size);
int tickferry_tls_set_parameters(SSL* ssl, const uint8_t* parameters, size_t size);
void tickferry_tls_peer_parameters(const SSL* ssl, const uint8_t** parameters, size_t* size);

#ifdef __cplusplus
}
#endif
