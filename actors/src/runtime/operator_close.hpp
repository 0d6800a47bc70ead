#pragma once
// Closes a connection from a thread that is not its game thread.
#include <string>

#include "tickferry/connection.hpp"
#include "tickferry/reply.hpp"

namespace tickferry::detail {

struct RuntimeContext;

struct OperatorClose {
  bool found = true;  // false if it was not open, or had begun to close by itself
  Status status{};    // unless `started`, this call has not closed it and never will
  std::string site{};
};

/// Has its game thread call Connection::close(), at whichever site it is by then. It blocks for up to
/// `timeout`, by the runtime's clock.
OperatorClose close_for_operator(RuntimeContext& runtime, ConnectionId id, const std::string& reason,
                                 Duration timeout);

}  // namespace tickferry::detail
