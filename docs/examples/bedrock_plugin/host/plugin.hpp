#pragma once

namespace stand_in {

struct NetworkConnection;

/// The places where a mod loader would hook the real server. Game thread.
class Plugin {
 public:
  virtual ~Plugin() = default;
  virtual void on_new_connection(NetworkConnection& connection) = 0;
  virtual void before_tick() = 0;
  virtual void after_tick() = 0;
  /// Asked between ticks before an unload, until it has said yes to every connection.
  virtual bool let_go_of(NetworkConnection& connection) = 0;
  virtual void on_login(NetworkConnection& /*connection*/) {}
};

}  // namespace stand_in
