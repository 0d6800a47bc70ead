#pragma once
// CAF's TLS sessions on sockets that we make. With its own doorman and scribe, one link's error stays in
// OpenSSL's queue and fails the next link's read; a missing certificate file ends the process; connecting has
// no time limit; and a silent peer keeps a core busy and the actor system from ending.
// Any thread; each call throws std::runtime_error with the cause.
#include <caf/actor.hpp>
#include <caf/io/doorman.hpp>
#include <caf/io/scribe.hpp>
#include <cstdint>
#include <memory>
#include <string>

#include "platform/sockets.hpp"
#include "support/log.hpp"

namespace tickferry::detail {

inline constexpr const char* tls_refusal =
    "the TLS handshake failed; is this its remote.listen, and does each side's remote.ca_file vouch for the "
    "other's certificate?";

/// The middleman's broker, which takes what these return.
caf::actor link_broker(caf::actor_system& system);

/// Takes over a connected socket, and begins the handshake.
caf::io::scribe_ptr tls_client(caf::actor_system& system, platform::NativeSocket socket);

caf::io::doorman_ptr tls_listener(caf::actor_system& system, const std::string& host, std::uint16_t port,
                                  std::shared_ptr<Log> log);

}  // namespace tickferry::detail
