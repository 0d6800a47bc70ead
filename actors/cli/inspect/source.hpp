#pragma once
#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "platform/sockets.hpp"
#include "tickferry/config.hpp"
#include "tickferry/snapshot.hpp"

namespace tickferry::cli {

struct SourceOptions {
  std::string token_file{};  ///< Empty: TICKFERRY_TOKEN, if that is set.
  RemoteConfig remote{};     ///< With a certificate: CAF remoting in place of HTTP. Its CA also serves HTTPS.
  Duration timeout = std::chrono::seconds{3};
};

/// Fetches a snapshot within the timeout, or throws std::runtime_error with the cause. One thread at a time.
/// It lists at least the heaviest `connections`; an older server or a [remote] port gives all, as does
/// nullopt.
using Source = std::function<Snapshot(std::optional<std::size_t> connections)>;

/// Raising `interrupt`, which must outlive the source, ends a wait for an HTTP answer.
/// Throws std::runtime_error if the address, the token or the certificates cannot be used.
Source make_source(const std::string& address, const SourceOptions& options,
                   const detail::platform::Event& interrupt);

}  // namespace tickferry::cli
