#pragma once
#include <deque>
#include <memory>
#include <string>
#include <unordered_set>

#include "net/websocket/bearer.hpp"
#include "net/websocket/exchange.hpp"
#include "net/websocket/progress.hpp"
#include "net/websocket/wire.hpp"
#include "tickferry/clock.hpp"

#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>

namespace tickferry::detail::websocket {

struct Settings {
  Duration timeout;          // for connecting, for silence, and for a close that gets no further
  Duration opening_timeout;  // for the game to open the connection
  std::size_t max_message;
  std::size_t max_stranger_message;
  std::size_t max_held_bytes;  // of the thread's `Links`
  bool text;                   // whether what is UTF-8 leaves as a text message
};

class Link;

/// The links of one I/O thread, which it belongs to.
struct Links {
  /// Frees a descriptor, if it can: that of a stranger that is being closed, or else of the oldest stranger
  /// of the machine that has the most, unless that has fewer than `rivals`.
  bool give_way(std::size_t rivals);

  std::unordered_set<std::shared_ptr<Link>> all;
  std::unordered_set<Link*> holders;  // of a large message that is not yet whole, or not yet taken
  std::size_t held_bytes = 0;
  std::deque<std::weak_ptr<Link>> departing;  // the latest strangers to be closed, oldest first
};

/// One WebSocket on the I/O thread, from its handshake until its socket has closed.
class Link final : public Wire::Owner, public std::enable_shared_from_this<Link> {
 public:
  Link(Links& links, tcp::StreamPtr stream, std::shared_ptr<Exchange> exchange, const Settings& settings);

  /// First: it joins `links`, and its handshake has a deadline.
  void begin();
  /// Then one of these, once the stream is connected. False if the request was bad, and has been answered so.
  bool accept(const Upgrade& request, std::string_view address);
  void request_upgrade(const std::string& host, const std::string& target, const std::string& token);

  [[nodiscard]] bool is_handshaking() const noexcept { return state_ == State::handshaking; }
  [[nodiscard]] bool is_gone() const noexcept { return state_ == State::gone; }
  [[nodiscard]] bool is_stranger() const { return !inlet_ || inlet_->is_stranger(); }
  /// Of one that was accepted.
  [[nodiscard]] const std::string& machine() const noexcept { return machine_; }
  [[nodiscard]] TimePoint began() const noexcept { return began_; }
  /// Says goodbye, unless it has, and gives up after a moment.
  void wind_down();
  /// Ends it with no goodbye.
  void drop(const CloseReason& reason);

 private:
  enum class State : std::uint8_t {
    handshaking,
    waiting,  // for the game to open it; nothing is read, so TCP holds the peer back
    open,
    paused,  // the connection has no room for `message_`
    closing,
    leaving,  // the connection has been told of the end, and the last bytes go out
    gone,
  };

  void on_input() override;
  void on_output(std::size_t bytes, Duration waited) override;
  void on_finished() override;

  void wait_for_game();
  void obey();
  void write(ByteView message);
  void close(const Exchange::Parting& parting);

  void read();
  void on_read(ErrorCode error, std::size_t size);
  void deliver();
  void hold(std::size_t bytes);

  void set_deadline(Duration from_now);
  void put_off_deadline(Duration from_now);
  void watch();
  void on_timer();
  void ping();
  void on_pong(std::string_view payload);
  [[nodiscard]] CloseReason reason_for(ErrorCode error) const;
  void depart(State next);
  void leave(const CloseReason& reason);

  Links& links_;
  const std::shared_ptr<Exchange> exchange_;
  const Settings settings_;
  const TimePoint began_ = std::chrono::steady_clock::now();
  std::string machine_;
  Wire wire_;
  boost::beast::websocket::stream<Wire&, false> socket_{wire_};
  boost::asio::steady_timer timer_;
  State state_ = State::handshaking;
  bool is_client_ = false;
  bool hurried_ = false;  // nothing puts off the deadline
  std::shared_ptr<Inlet> inlet_;
  boost::beast::flat_buffer message_;
  std::size_t held_bytes_ = 0;  // its part of `links_.held_bytes`
  Progress progress_;
  TimePoint deadline_;
  TimePoint pinged_;
  std::uint32_t pings_ = 0;
  std::uint64_t messages_written_ = 0;
  std::uint64_t messages_before_ping_ = 0;
};

}  // namespace tickferry::detail::websocket
