#pragma once
#include <functional>
#include <memory>

#include "net/tcp/stream.hpp"
#include "tickferry/bytes.hpp"
#include "tickferry/clock.hpp"

#include <boost/asio/post.hpp>
#include <boost/beast/core/bind_handler.hpp>
#include <boost/beast/core/role.hpp>

namespace tickferry::detail::websocket {

using tcp::ErrorCode;

/// The layer between Beast's WebSocket and the stream. It takes every write whole and at once, so a tick's
/// messages leave in one system call, and a pong never holds up the reading. The I/O thread's.
class Wire {
 public:
  using executor_type = tcp::Stream::executor_type;

  class Owner {
   public:
    virtual ~Owner() = default;
    /// Before Beast sees the bytes.
    virtual void on_input() = 0;
    /// `waited` is how long the system took to accept them.
    virtual void on_output(std::size_t bytes, Duration waited) = 0;
    /// After finish(), or when the stream broke during it.
    virtual void on_finished() = 0;
  };

  explicit Wire(tcp::StreamPtr stream) : stream_{std::move(stream)} {}
  /// Before any other call. The owner holds this, and is kept alive during each write.
  void serve(std::weak_ptr<Owner> owner) noexcept { owner_ = std::move(owner); }

  [[nodiscard]] tcp::Stream& stream() const noexcept { return *stream_; }
  [[nodiscard]] std::size_t unwritten() const noexcept { return queued_.size() + writing_.size() - written_; }
  void flush();
  /// With no read under way: writes what is left, and hangs up.
  void finish();

  // For Beast, which writes what it is asked to synchronously, and its own answers asynchronously.
  executor_type get_executor() noexcept { return stream_->get_executor(); }

  template <class Buffers>
  std::size_t write_some(const Buffers& buffers, ErrorCode& error) {
    error = {};
    const std::size_t start = queued_.size();
    queued_.resize(start + boost::asio::buffer_size(buffers));
    return boost::asio::buffer_copy(boost::asio::buffer(queued_) + start, buffers);
  }

  template <class Buffers, class Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    ErrorCode error = boost::asio::error::no_buffer_space;
    const std::size_t size = queued_answers_ < max_answer_bytes ? write_some(buffers, error) : 0;
    queued_answers_ += size;
    flush();
    boost::asio::post(get_executor(),
                      boost::beast::bind_front_handler(std::forward<Handler>(handler), error, size));
  }

  template <class Buffers, class Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    stream_->async_read_some(buffers, [owner = owner_.lock(), next = std::forward<Handler>(handler)](
                                          ErrorCode error, std::size_t size) mutable {
      if (size != 0) owner->on_input();
      next(error, size);
    });
  }

  // Beast wants these declared before it writes synchronously, and calls none of them.
  template <class Buffers>
  std::size_t write_some(const Buffers& buffers);
  template <class Buffers>
  std::size_t read_some(const Buffers& buffers);
  template <class Buffers>
  std::size_t read_some(const Buffers& buffers, ErrorCode& error);

 private:
  static constexpr std::size_t max_answer_bytes = 16 << 10;  // for a peer that pings, and does not read

  void write_next();

  tcp::StreamPtr stream_;
  std::weak_ptr<Owner> owner_;
  Bytes queued_;
  Bytes writing_;  // empty unless a write is under way, or has failed
  std::size_t written_ = 0;
  std::size_t queued_answers_ = 0;
  bool broken_ = false;
  bool finishing_ = false;
};

/// Beast's last step. The owner learns of the end at once, and then calls finish().
template <class Handler>
void async_teardown(boost::beast::role_type /*role*/, Wire& wire, Handler&& handler) {
  boost::asio::post(wire.get_executor(),
                    boost::beast::bind_front_handler(std::forward<Handler>(handler), ErrorCode{}));
}

inline void beast_close_socket(Wire& wire) { wire.stream().tcp().close(); }

}  // namespace tickferry::detail::websocket
