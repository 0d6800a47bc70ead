#pragma once
// Not API: keys, and what a codec needs for the secure handshake.
#include <cstddef>
#include <deque>
#include <mutex>
#include <set>
#include <stdexcept>

#include "tickferry/codec_options.hpp"

namespace tickferry::detail {

void wipe(Key& key) noexcept;

/// Wiped at its end.
struct SecretKey {
  Key key{};

  ~SecretKey() { wipe(key); }
};

/// Which directions of a connection have been given a key.
struct KeyedDirections {
  bool outbound = false;
  bool inbound = false;

  /// Throws std::logic_error for a second key, since starting over would repeat the key stream.
  void claim(Direction direction) {
    const bool out = direction != Direction::inbound;
    const bool in = direction != Direction::outbound;
    if ((out && outbound) || (in && inbound)) throw std::logic_error{"encryption is already on"};
    *this = {out || outbound, in || inbound};
  }
};

/// The ephemeral keys of the latest hellos, or the latest salts, by which a replayed one is known at once. An
/// older hello is no danger, since its sender cannot finish the handshake. Any thread.
class SeenHellos {
 public:
  static constexpr std::size_t capacity = 16384;

  /// False if it is here already.
  bool add(const Key& ephemeral) {
    const std::lock_guard lock{mutex_};
    const auto [place, is_new] = keys_.insert(ephemeral);
    if (!is_new) return false;
    oldest_first_.push_back(place);
    if (oldest_first_.size() <= capacity) return true;
    keys_.erase(oldest_first_.front());
    oldest_first_.pop_front();
    return true;
  }

 private:
  std::mutex mutex_;
  std::set<Key> keys_;
  std::deque<std::set<Key>::const_iterator> oldest_first_;
};

/// The keys are copied.
struct HandshakeKey {
  Key server_public;
  const Key* server_private = nullptr;  // this and `seen` are for the server
  SeenHellos* seen = nullptr;
};

}  // namespace tickferry::detail
