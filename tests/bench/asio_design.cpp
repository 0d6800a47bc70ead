// The usual loop group: an io_context and a thread for each loop, and a posted task for each batch.
#include <zlib.h>

#include <array>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <atomic>
#include <future>
#include <thread>

#include "design.hpp"

namespace tickferry::bench {
namespace {

using detail::ChainControl;

/// zlib level 6 with one reused stream, shared by a loop's connections.
class Zlib {
 public:
  Zlib() {
    if (deflateInit2(&stream_, 6, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
      throw std::bad_alloc{};
  }
  Zlib(const Zlib&) = delete;
  Zlib& operator=(const Zlib&) = delete;
  ~Zlib() { deflateEnd(&stream_); }

  ByteView payload_of(ByteView batch) {
    const bool plain = batch.size() < CompressionOptions{}.threshold;
    *out_.reset(1) = plain ? 0xff : 0x00;
    if (plain) {
      out_.append(batch);
      return out_.view();
    }
    deflateReset(&stream_);
    stream_.next_in = batch.data();
    stream_.avail_in = static_cast<uInt>(batch.size());
    stream_.avail_out = static_cast<uInt>(deflateBound(&stream_, batch.size()));
    stream_.next_out = out_.extend(stream_.avail_out);
    deflate(&stream_, Z_FINISH);
    return out_.view().first(1 + stream_.total_out);
  }

 private:
  z_stream stream_{};
  detail::Buffer out_;
};

struct Loop {
  Loop() : thread{[this] { context.run(); }} {}
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() {
    work.reset();
    thread.join();
  }

  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
  detail::Workspace workspace;
  Zlib zlib;
  std::thread thread;
};

/// One producer, one consumer, no lock. It holds whole batches, which is cheaper than single packets.
class BatchQueue {
 public:
  void push(ByteView batch) {
    const std::size_t tail = tail_.load(std::memory_order_relaxed);
    while (tail - head_.load(std::memory_order_acquire) == slots_.size()) std::this_thread::yield();
    slots_[tail % slots_.size()] = text_of(batch);
    tail_.store(tail + 1, std::memory_order_release);
  }

  template <class Visitor>
  void pop_all(Visitor visit) {
    const std::size_t tail = tail_.load(std::memory_order_acquire);
    for (std::size_t head = head_.load(std::memory_order_relaxed); head != tail; ++head) {
      const std::string batch = std::move(slots_[head % slots_.size()]);
      head_.store(head + 1, std::memory_order_release);
      visit(bytes_of(batch));
    }
  }

 private:
  std::array<std::string, 16> slots_;
  alignas(64) std::atomic<std::size_t> head_{0};
  alignas(64) std::atomic<std::size_t> tail_{0};
};

struct AsioConnection {
  AsioConnection(Loop& home, Wire& wire, std::size_t index)
      : loop{home}, transport{wire}, codec{make_codec(transport, index, home.workspace)} {}

  std::string batch;
  std::size_t last_batch_size = 0;
  Loop& loop;
  alignas(64) WireTransport transport;
  std::unique_ptr<Chain> codec;
  BatchQueue decoded;
};

class Asio final : public Design {
 public:
  Asio(Shape shape, bool zlib)
      : Design{zlib ? "asio_zlib" : "asio", shape}, loops_(shape.loops), zlib_{zlib} {
    for (std::size_t index = 0; index < shape.connections; ++index) {
      connections_.push_back(
          std::make_shared<AsioConnection>(loops_[index % loops_.size()], wires[index], index));
      if (zlib)
        connections_.back()->codec->enable_compression({.algorithm = Compression::off}, Direction::outbound);
    }
  }

  void send(Packets packets) override {
    for (const auto& connection : connections_) {
      std::string& batch = connection->batch;
      if (batch.empty()) batch.reserve(connection->last_batch_size);
      for (const ByteView packet : packets) {
        std::size_t length = packet.size();
        for (; length >= 0x80; length >>= 7U) batch.push_back(static_cast<char>(length | 0x80U));
        batch.push_back(static_cast<char>(length));
        batch.append(text_of(packet));
      }
    }
  }

  void flush() override {
    for (const auto& connection : connections_) {
      if (connection->batch.empty()) continue;
      connection->last_batch_size = connection->batch.size();
      asio::post(connection->loop.context,
                 [connection, batch = std::exchange(connection->batch, {}), zlib = zlib_] {
                   const ByteView bytes = bytes_of(batch);
                   ChainControl::send_batch(*connection->codec,
                                            zlib ? connection->loop.zlib.payload_of(bytes) : bytes, {});
                 });
    }
  }

  void feed(std::size_t index, ByteView frame) override {
    const auto& connection = connections_[index];
    asio::post(connection->loop.context, [connection, bytes = std::string{text_of(frame)}] {
      ChainControl::feed(*connection->codec, bytes_of(bytes));
      while (const auto batch = ChainControl::receive_batch(*connection->codec))
        connection->decoded.push(batch->bytes);
    });
    fed_.store(true, std::memory_order_relaxed);
  }

  // A suite that only sends does not charge it for polling.
  void drain() override {
    if (!fed_.load(std::memory_order_relaxed)) return;
    for (std::size_t index = 0; index < connections_.size(); ++index) {
      connections_[index]->decoded.pop_all([&](ByteView batch) {
        while (!batch.empty()) consumer.take(index, detail::take_packet(batch));
      });
    }
  }

  void settle() override {
    for (Loop& loop : loops_) {
      const auto reached = std::make_shared<std::promise<void>>();
      asio::post(loop.context, [reached] { reached->set_value(); });
      reached->get_future().wait();
    }
  }

 private:
  std::vector<Loop> loops_;
  std::vector<std::shared_ptr<AsioConnection>> connections_;
  bool zlib_;
  std::atomic<bool> fed_{false};
};

}  // namespace

std::unique_ptr<Design> make_asio(Shape shape) { return std::make_unique<Asio>(shape, false); }
std::unique_ptr<Design> make_asio_zlib(Shape shape) { return std::make_unique<Asio>(shape, true); }

}  // namespace tickferry::bench
