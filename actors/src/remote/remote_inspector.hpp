#pragma once
#include <cstdint>
#include <memory>
#include <string>

#include "tickferry/config.hpp"
#include "tickferry/snapshot.hpp"

namespace tickferry::detail {

/// Asks other processes' inspector actors for snapshots, over mutual TLS. Any thread.
/// It is part of tickferry::tickferry.
class RemoteInspector {
 public:
  /// Ignores `listen`. Throws std::runtime_error if the certificate, the key or the CA cannot be used.
  explicit RemoteInspector(const RemoteConfig& config);
  ~RemoteInspector();

  /// Connects if there is no link yet, or it was lost. Returns within `timeout`, or throws
  /// std::runtime_error with the cause.
  Snapshot fetch(const std::string& host, std::uint16_t port, Duration timeout);

 private:
  struct Client;
  std::unique_ptr<Client> client_;
};

}  // namespace tickferry::detail
