#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "tickferry/transport.hpp"

namespace tickferry::detail::websocket {

/// What one connection's transport and its link on the I/O thread share. Either may outlive the other. The
/// inlet may wake the host, so only its setters are called under the lock.
class Exchange {
 public:
  /// With so much unwritten, a frame is refused.
  static constexpr std::size_t window_bytes = 128 << 10;

  struct Parting {
    CloseReason reason;
    bool hurried;
  };
  /// What the connection has asked for. Messages and a resumption are given once.
  struct Orders {
    std::shared_ptr<Inlet> inlet{};
    Bytes messages{};
    std::vector<std::size_t> sizes{};
    bool resumed = false;
    std::optional<Parting> parting{};
  };

  // The transport's side.
  void start(const std::shared_ptr<Inlet>& inlet);
  bool send(ByteView frame);
  void flush();
  void resume();
  /// Only the first call counts.
  void part(Parting parting);

  // The link's side.
  /// `wake` has the link call take_orders(). It is called under the lock, and never after end().
  void attach(std::function<void()> wake);
  /// The messages count as unwritten from then on.
  Orders take_orders();
  void set_unwritten(std::size_t bytes);
  /// The peer has read so many messages, from the first on.
  void confirm(std::uint64_t messages);
  /// Only the first call counts.
  void end(const CloseReason& reason);

 private:
  [[nodiscard]] std::size_t backlog() const noexcept;
  void report_backlog() const;
  void wake();

  std::mutex mutex_;
  Orders orders_;
  std::function<void()> wake_;
  std::size_t unwritten_ = 0;
  std::uint64_t sent_ = 0;  // messages
  std::uint64_t confirmed_ = 0;
  bool woken_ = false;
  bool refused_ = false;  // a send() is owed a writable()
  std::optional<CloseReason> ending_;
};

std::unique_ptr<Transport> make_transport(std::shared_ptr<Exchange> exchange, std::string address,
                                          bool encrypted, std::shared_ptr<const Claims> claims = nullptr);

}  // namespace tickferry::detail::websocket
