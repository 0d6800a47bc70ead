#pragma once
#include <openssl/crypto.h>

namespace tickferry::detail {

/// Before a first use of OpenSSL, which would otherwise tear itself down in exit(), under our threads and
/// before the destructor of a host's global runtime. A static OpenSSL must do so all the same, since its code
/// may be unloaded.
inline void prepare_openssl() noexcept {
#ifdef TICKFERRY_SHARED_OPENSSL
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
#endif
}

}  // namespace tickferry::detail
