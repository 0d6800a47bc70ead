// Exits with a runtime alive, after one kind of first use of OpenSSL, which must then still work.
// Usage: exit_host token|URL
#include <openssl/crypto.h>

#include <cstdlib>
#include <iostream>
#include <string_view>

#include "support/eventually.hpp"
#include "tickferry/runtime.hpp"
#include "tickferry/token.hpp"

namespace {

tickferry::Runtime* runtime = nullptr;

// As a global's destructor, it runs after whatever the library or OpenSSL has registered.
void last_at_exit() {
  if (OPENSSL_init_crypto(OPENSSL_INIT_ADD_ALL_DIGESTS, nullptr) != 1) {
    std::cerr << "OpenSSL was torn down under a live runtime\n";
    std::_Exit(1);
  }
  delete runtime;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || std::atexit(last_at_exit) != 0) return 2;
  runtime = new tickferry::Runtime{tickferry::Config::parse("log.level = 'off'")};
  const std::string_view use = argv[1];
  if (use == "token") {
    return tickferry::TokenKey::parse(std::string(32, 's')).issue({.subject = "a", .audience = "b"}).empty()
               ? 1
               : 0;
  }
  if (use.starts_with("wss")) {  // nothing listens, in its network namespace
    const tickferry::Connection server = runtime->endpoint().connect(use, {.format = tickferry::Format::raw});
    return tickferry::test::eventually([&] { return runtime->endpoint().drain(), !server.is_open(); }) ? 0
                                                                                                       : 1;
  }
  if (use.starts_with("webrtc")) {
    runtime->endpoint().listen(use, {.format = tickferry::Format::raw});
  } else {
    runtime->endpoint().listen(use, {.identity = tickferry::Identity::generate()});
  }
}
