#pragma once
// How a component runs a game's login. Game thread, inside a drain.
#include "tickferry/connection.hpp"

namespace tickferry::detail {

/// Takes one connection through a login. While a session has one, its packets go here and to no hook or
/// handler, and it can be neither activated nor moved. What it throws closes the connection.
class Usher {
 public:
  virtual ~Usher() = default;

  /// `more`: other packets have been decoded with this one, and so precede any switch that it makes.
  virtual void on_packet(const Connection& connection, ByteView packet, bool more) = 0;
  /// Another thread that makes this true calls ConnectionState::on_input() next.
  [[nodiscard]] virtual bool has_news() const noexcept = 0;
  /// It must make has_news() false.
  virtual void on_news(const Connection& connection) = 0;
  /// The connection has ended before its login did.
  virtual void on_end(const Connection& connection, const CloseReason& reason) = 0;
};

/// Sees each connection that a listener brings, before the game does, and may give it an Usher.
class Reception {
 public:
  virtual ~Reception() = default;

  virtual void receive(const Connection& connection) = 0;
  /// False once another may take its place.
  [[nodiscard]] virtual bool is_staffed() const noexcept = 0;
};

}  // namespace tickferry::detail
