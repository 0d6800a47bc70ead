#pragma once
// What requests and operations share. Every message and every reply is bytes.
#include <cstdint>
#include <vector>

#include "boundary.hpp"
#include "tickferry/detail/job.hpp"

namespace tickferry::c {

using Payload = std::vector<std::uint8_t>;

struct NamedMessage {
  using Reply = Payload;
  Payload bytes;
};

/// Registers a host's handler for the messages that are sent to `address`. `name` labels its counters.
void add_host_handler(detail::Origin origin, std::string_view name, std::string_view address,
                      tickferry_handler handler, Context& context);

}  // namespace tickferry::c
