#pragma once
#include <memory>
#include <utility>

#include "handle_table.hpp"
#include "tickferry/transport.hpp"

namespace tickferry::c {

/// One that no connection has taken yet.
struct HeldTransport {
  static constexpr const char* kind = "transport";
  explicit HeldTransport(std::unique_ptr<Transport> made) noexcept : transport{std::move(made)} {}
  std::unique_ptr<Transport> transport;
};

inline constinit HandleTable<tickferry_transport, HeldTransport> transports;

}  // namespace tickferry::c
