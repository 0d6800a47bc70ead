#pragma once
#include <openssl/err.h>

#include "net/openssl.hpp"

namespace tickferry::detail::token {

/// Drops the errors that OpenSSL queues during its scope, which this thread's TLS would take for its own.
class ErrorScope {
 public:
  ErrorScope() noexcept {
    prepare_openssl();
    ERR_set_mark();
  }
  ErrorScope(const ErrorScope&) = delete;
  ErrorScope& operator=(const ErrorScope&) = delete;
  ~ErrorScope() { ERR_pop_to_mark(); }
};

}  // namespace tickferry::detail::token
