#pragma once
#include <memory>
#include <mutex>
#include <vector>

#include "attachment.hpp"
#include "tickferry/connection.hpp"

namespace tickferry::c {

/// The connections over one ENet host. What they have sent may still be in an open batch or on a loop, where
/// the host's end would leave it. Any thread.
class EnetUsers {
 public:
  void add(const Connection& connection, std::shared_ptr<const Attachment> attachment);
  /// As tickferry_enet_flush().
  [[nodiscard]] bool flush();
  /// Does what this thread can, and waits for what others have flushed.
  void finish();

 private:
  struct User {
    Connection connection;
    std::shared_ptr<const Attachment> attachment;
  };
  struct Sorted {
    std::vector<Connection> own;
    std::vector<Connection> others;
    bool others_are_open = false;
  };

  Sorted sorted();

  std::mutex mutex_;
  std::vector<User> users_;
};

}  // namespace tickferry::c
