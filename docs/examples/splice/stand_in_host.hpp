#pragma once
// A stand-in for a server that we do not own. It knows nothing of tickferry, speaks Bedrock's wire format,
// and checks which thread makes each call.
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "network_peer.hpp"
#include "stream_cipher.hpp"

namespace host {

/// Collects the calls that came on the wrong thread. Any thread; the game thread constructs it.
class Referee {
 public:
  void require(bool holds, const char* rule);
  [[nodiscard]] bool on_game_thread() const { return std::this_thread::get_id() == game_thread_; }
  [[nodiscard]] std::set<std::string> broken_rules() const;

 private:
  const std::thread::id game_thread_ = std::this_thread::get_id();
  mutable std::mutex mutex_;
  std::set<std::string> broken_rules_;
};

/// One direction of a socket. Any thread.
class Pipe {
 public:
  void push(std::string frame);
  std::optional<std::string> pop();

 private:
  std::mutex mutex_;
  std::deque<std::string> frames_;
};

struct Socket {
  Pipe to_server;
  Pipe to_client;
  std::atomic<bool> client_left = false;
  std::atomic<bool> server_left = false;
};

/// Where one connection's codec peers have run. It has no lock, as they have none.
class CodecThreads {
 public:
  explicit CodecThreads(Referee& referee) : referee_{referee} {}
  void note_call();

  bool may_leave_game_thread = false;  ///< Written before the login ends.
  std::atomic<std::size_t> calls_off_game_thread = 0;

 private:
  Referee& referee_;
  std::optional<std::thread::id> worker_;
};

/// update() fills a read buffer that has no lock. Sending may be allowed from any thread.
class TransportPeer final : public NetworkPeer {
 public:
  TransportPeer(std::shared_ptr<Socket> socket, Referee& referee, bool thread_safe_send)
      : socket_{std::move(socket)}, referee_{referee}, thread_safe_send_{thread_safe_send} {}
  ~TransportPeer() override;

  void sendPacket(const std::string& data, Delivery delivery, Hint hint) override;
  Status receivePacket(std::string& data) override;
  void flush(std::function<void()>&& done) override;
  void update() override;

 private:
  const std::shared_ptr<Socket> socket_;
  Referee& referee_;
  const bool thread_safe_send_;
  std::deque<std::string> read_buffer_;
  bool client_left_ = false;
};

class CompressionPeer final : public NetworkPeer {
 public:
  explicit CompressionPeer(std::shared_ptr<CodecThreads> threads) : threads_{std::move(threads)} {}
  void enable() { enabled_ = true; }

  void sendPacket(const std::string& data, Delivery delivery, Hint hint) override;
  Status receivePacket(std::string& data) override;

 private:
  const std::shared_ptr<CodecThreads> threads_;
  bool enabled_ = false;
};

class EncryptionPeer final : public NetworkPeer {
 public:
  explicit EncryptionPeer(std::shared_ptr<CodecThreads> threads) : threads_{std::move(threads)} {}
  void enable(const Key& key);

  void sendPacket(const std::string& data, Delivery delivery, Hint hint) override;
  Status receivePacket(std::string& data) override;

 private:
  const std::shared_ptr<CodecThreads> threads_;
  std::optional<StreamCipher> outbound_;
  std::optional<StreamCipher> inbound_;
};

/// One player, on the game thread. It answers "settings" and "login", switching compression and encryption
/// on after each; takes "ready" as the end of the login; and echoes every packet.
class Player {
 public:
  Player(std::shared_ptr<Socket> socket, const Key& key, Referee& referee, bool thread_safe_send);

  /// False once the connection is broken.
  bool tick();

  bool logged_in = false;  ///< The host no longer touches its codec peers.
  std::shared_ptr<CodecThreads> threads;
  /// At first the compression peer. The host would put its batching peer above that; the splice comes
  /// instead.
  std::shared_ptr<NetworkPeer> top;

 private:
  void on_packet(const std::string& packet);

  Key key_;
  std::weak_ptr<CompressionPeer> compression_;
  std::weak_ptr<EncryptionPeer> encryption_;
};

}  // namespace host
