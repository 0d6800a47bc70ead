#pragma once
#include <atomic>
#include <string>
#include <utility>

#include "tickferry/tickferry.h"

namespace tickferry::c {

/// What C keeps for a connection, from its first handle to its last, and so across its moves. Game thread.
struct Attachment {
  /// The old pointer is freed last, since that may call the library.
  void set_user_data(void* data, tickferry_free free) noexcept {
    void* const old = std::exchange(user_data, data);
    const tickferry_free free_old = std::exchange(free_user_data, free);
    if (free_old != nullptr && (old != data || data == nullptr)) free_old(old);
  }

  void* user_data = nullptr;
  tickferry_free free_user_data = nullptr;
  std::string close_detail;
  /// Any thread. While it is set, an endpoint has the connection, or expects it.
  std::atomic<bool> held{true};
};

}  // namespace tickferry::c
