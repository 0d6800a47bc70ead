#pragma once
#include <openssl/ssl.h>

#include "net/tcp/tls.hpp"

namespace tickferry::detail {

using TlsContext = tls::Context;

/// For mutual TLS with the three files of [remote]. Throws std::runtime_error, which names the one at fault.
inline TlsContext load_credentials(const RemoteConfig& config) {
  return tls::mutual_context({"remote.certificate_file", config.certificate_file},
                             {"remote.key_file", config.key_file}, {"remote.ca_file", config.ca_file});
}

}  // namespace tickferry::detail
