#pragma once
#include <memory>
#include <optional>

#include "net/provenance.hpp"
#include "tickferry/connection.hpp"
#include "tickferry/transport.hpp"

namespace tickferry::detail {

/// A listener, as its endpoint sees it.
class Acceptor {
 public:
  struct Caller {
    std::unique_ptr<Transport> transport;
    ConnectionOptions options;
    std::shared_ptr<const Provenance> provenance{};
  };

  virtual ~Acceptor() = default;
  /// Game thread, inside a drain: the next peer that waits. It is called until it has none.
  virtual std::optional<Caller> accept() = 0;
  /// Whether the last of those has passed the limits of the runtime.
  virtual void note_opened(bool /*accepted*/) {}
};

}  // namespace tickferry::detail
