// The usual loop group: an io_context and a thread for each loop, and a posted task for each batch.
#include <array>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <atomic>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "baseline_deflate.hpp"
#include "design.hpp"
#include "tickferry/limits.hpp"

namespace tickferry::bench {
namespace {

struct AsioLoop {
  explicit AsioLoop(bool zlib) : compressor{zlib}, thread{[this] { context.run(); }} {}
  AsioLoop(const AsioLoop&) = delete;
  AsioLoop& operator=(const AsioLoop&) = delete;
  ~AsioLoop() {
    work.reset();
    thread.join();
  }

  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
  detail::Workspace workspace;
  BaselineDeflate compressor;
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

void append_packet(std::string& batch, ByteView packet) {
  std::size_t length = packet.size();
  for (; length >= 0x80; length >>= 7U) batch.push_back(static_cast<char>(length | 0x80U));
  batch.push_back(static_cast<char>(length));
  batch.append(text_of(packet));
}

/// A large packet for everyone. The first loop to need it compresses it.
struct Broadcast {
  std::string batch;
  std::once_flag compressed;
  std::string payload;
};

/// A connection's tick: its batch, and the broadcasts that leave at places in it.
struct Outgoing {
  std::string batch;
  std::vector<std::pair<std::size_t, std::shared_ptr<Broadcast>>> broadcasts;
};

class AsioConnection final : public Inlet {
 public:
  AsioConnection(AsioLoop& home, std::unique_ptr<Transport> transport, std::size_t index)
      : loop{home}, transport_{std::move(transport)}, codec_{make_codec(*transport_, index, home.workspace)} {
    codec_->enable_compression({.algorithm = Compression::off}, Direction::outbound);
    transport_->start({std::shared_ptr<void>{}, this});
  }

  /// On the loop.
  void write(const Outgoing& tick) {
    const auto write_part = [&](ByteView part) {
      if (!part.empty()) codec_->codec().send_batch(loop.compressor.payload_of(part), {});
    };
    const ByteView batch = bytes_of(tick.batch);
    std::size_t written = 0;
    for (const auto& [place, shared] : tick.broadcasts) {
      write_part(batch.subspan(written, place - written));
      written = place;
      Broadcast& news = *shared;
      std::call_once(news.compressed,
                     [&] { news.payload = text_of(loop.compressor.payload_of(bytes_of(news.batch))); });
      codec_->codec().send_batch(bytes_of(news.payload), {});
    }
    write_part(batch.subspan(written));
  }

  FeedResult feed(ByteView frame) override {
    asio::post(loop.context, [this, bytes = std::string{text_of(frame)}] {
      codec_->codec().feed(bytes_of(bytes));
      while (const auto batch = codec_->codec().receive_batch()) decoded.push(batch->bytes);
    });
    if (!fed.load(std::memory_order_relaxed)) fed = true;
    return FeedResult::accepted;
  }
  void closed() override {}
  void failed(std::string_view /*what*/) override {}
  void writable() override {}
  void set_backlog(std::size_t /*bytes*/) override {}

  static inline std::atomic<bool> fed{false};
  Outgoing open;
  std::size_t last_batch_size = 0;
  AsioLoop& loop;
  BatchQueue decoded;

 private:
  alignas(64) std::unique_ptr<Transport> transport_;
  std::unique_ptr<Chain> codec_;
};

class Asio final : public Design {
 public:
  Asio(const Shape& shape, AsioKind kind) : Design{shape}, per_loop_{kind == AsioKind::post_per_loop} {
    while (loops_.size() < shape.loops) loops_.emplace_back(kind == AsioKind::zlib);
    for (std::size_t index = 0; index < shape.connections; ++index) {
      connections_.push_back(std::make_shared<AsioConnection>(loops_[index % loops_.size()],
                                                              transport_for(shape, index), index));
    }
    if (shape.hooked) hook_ = [this](AsioConnection& /*to*/, PacketEvent& event) { plugin.see(event); };
  }

  void send(Sends sends) override {
    for (const Send& send : sends)
      send.to != Send::everyone ? send_to(*connections_[send.to], send.packet()) : broadcast(send.packet());
  }

  void flush() override {
    if (per_loop_) return flush_by_loop();
    for (const auto& connection : connections_)
      asio::post(connection->loop.context,
                 [connection, tick = seal(*connection)] { connection->write(tick); });
  }

  // A suite that only sends does not charge it for polling.
  void drain() override {
    if (!AsioConnection::fed.load(std::memory_order_relaxed)) return;
    for (std::size_t index = 0; index < connections_.size(); ++index) {
      connections_[index]->decoded.pop_all([&](ByteView batch) {
        while (!batch.empty()) consumer.take(index, detail::take_packet(batch));
      });
    }
  }

  void settle() override {
    for (AsioLoop& loop : loops_) {
      const auto reached = std::make_shared<std::promise<void>>();
      asio::post(loop.context, [reached] { reached->set_value(); });
      reached->get_future().wait();
    }
  }

 private:
  void send_to(AsioConnection& connection, ByteView packet) const {
    std::string& batch = connection.open.batch;
    if (batch.empty()) batch.reserve(connection.last_batch_size + connection.last_batch_size / 8);
    if (!hook_) return append_packet(batch, packet);
    PacketEvent event{packet};
    hook_(connection, event);
    if (!event.cancelled()) append_packet(batch, event.bytes());
  }

  void broadcast(ByteView packet) const {
    if (packet.size() < Limits{}.broadcast_threshold) {
      for (const auto& connection : connections_) send_to(*connection, packet);
      return;
    }
    const auto news = std::make_shared<Broadcast>();
    append_packet(news->batch, packet);
    for (const auto& connection : connections_)
      connection->open.broadcasts.emplace_back(connection->open.batch.size(), news);
  }

  static Outgoing seal(AsioConnection& connection) {
    connection.last_batch_size = connection.open.batch.size();
    return std::exchange(connection.open, {});
  }

  void flush_by_loop() {
    for (std::size_t loop = 0; loop < loops_.size(); ++loop) {
      std::vector<std::pair<std::shared_ptr<AsioConnection>, Outgoing>> ticks;
      ticks.reserve(connections_.size() / loops_.size() + 1);
      for (std::size_t index = loop; index < connections_.size(); index += loops_.size())
        ticks.emplace_back(connections_[index], seal(*connections_[index]));
      asio::post(loops_[loop].context, [ticks = std::move(ticks)] {
        for (const auto& [connection, tick] : ticks) connection->write(tick);
      });
    }
  }

  std::deque<AsioLoop> loops_;
  std::vector<std::shared_ptr<AsioConnection>> connections_;
  std::function<void(AsioConnection&, PacketEvent&)> hook_;
  bool per_loop_;
};

}  // namespace

std::unique_ptr<Design> make_asio(const Shape& shape, AsioKind kind) {
  return std::make_unique<Asio>(shape, kind);
}

}  // namespace tickferry::bench
