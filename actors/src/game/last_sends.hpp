#pragma once
// For the C interface, whose hosts free an endpoint or a transport's socket while the runtime goes on.
#include <span>

#include "tickferry/endpoint.hpp"

namespace tickferry::detail {

/// Game thread: whether it is inside a hook or a transport.
bool is_mid_packet(const Endpoint& endpoint) noexcept;
/// Any thread: whether this is its game thread, and outside any hook or transport.
bool can_be_served_here(const Connection& connection) noexcept;
/// Game thread: whether its bytes would reach its transport only by way of a drain.
bool needs_game_thread(const Connection& connection) noexcept;
/// Any thread: whether its transport has yet to take a flushed batch, or the close behind them.
bool has_unsent(const Connection& connection) noexcept;

/// Flushes `own`, and does for them what drains would, but calls no handler. True once neither they nor
/// `watched` have anything unsent, or false after `patience`, which is real time.
bool finish_sending(std::span<const Connection> own, std::span<const Connection> watched, Duration patience);

}  // namespace tickferry::detail
