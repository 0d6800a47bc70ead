#pragma once
#include <openssl/ssl.h>

#include <memory>

#include "tickferry/config.hpp"

namespace tickferry::detail {

using TlsContext = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

/// For mutual TLS with the three files of [remote]. Throws std::runtime_error, which names the one at fault.
TlsContext load_credentials(const RemoteConfig& config);

}  // namespace tickferry::detail
