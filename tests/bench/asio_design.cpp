// The usual loop group: an io_context and a thread for each loop, and a posted task for each batch.
#include <array>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <atomic>
#include <cstring>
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
  explicit AsioLoop(AsioKind kind)
      : same_codec{kind == AsioKind::same_codec}, compressor{kind == AsioKind::deflate6 ? 6 : 1} {
    if (same_codec) workspace.cache.set_capacity(Config{}.network.compression_cache);
    thread = std::thread{[this] { context.run(); }};
  }
  AsioLoop(const AsioLoop&) = delete;
  AsioLoop& operator=(const AsioLoop&) = delete;
  ~AsioLoop() {
    work.reset();
    thread.join();
  }

  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
  const bool same_codec;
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

std::uint8_t* put_packet(std::uint8_t* out, ByteView packet) {
  std::size_t length = packet.size();
  for (; length >= 0x80; length >>= 7U) *out++ = static_cast<std::uint8_t>(length | 0x80U);
  *out++ = static_cast<std::uint8_t>(length);
  std::memcpy(out, packet.data(), packet.size());
  return out + packet.size();
}

/// A large packet for everyone. The first loop to need it compresses it.
struct Broadcast {
  detail::SharedBatch shared;
  std::once_flag compressed;
  std::string payload;
};

/// A connection's tick: its batch, and the broadcasts that leave at places in it. It is used again and again.
struct Outgoing {
  detail::Buffer batch;
  std::vector<std::pair<std::size_t, std::shared_ptr<Broadcast>>> broadcasts;
};

/// All that a send touches. These lie side by side.
struct OpenBatch {
  void append(ByteView packet) {
    const std::size_t room = packet.size() + detail::max_varint_size;
    if (room > static_cast<std::size_t>(limit - cursor)) [[unlikely]]
      grow(room);
    cursor = put_packet(cursor, packet);
  }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(cursor - tick->batch.data()); }

  /// Returns the full one.
  std::unique_ptr<Outgoing> change_for(std::unique_ptr<Outgoing> empty) {
    tick->batch.set_size(size());
    tick.swap(empty);
    point_at(0);
    return empty;
  }

  std::uint8_t* cursor = nullptr;
  std::uint8_t* limit = nullptr;
  std::unique_ptr<Outgoing> tick = std::make_unique<Outgoing>();

 private:
  void grow(std::size_t room) {
    tick->batch.set_size(size());
    tick->batch.reserve(std::max<std::size_t>(256, 2 * (size() + room)));
    point_at(tick->batch.size());
  }
  void point_at(std::size_t size) {
    cursor = tick->batch.data() + size;
    limit = tick->batch.data() + tick->batch.capacity();
  }
};

class AsioConnection final : public Inlet {
 public:
  AsioConnection(AsioLoop& home, std::unique_ptr<Transport> transport, std::size_t index)
      : loop{home}, transport_{std::move(transport)}, codec_{make_codec(*transport_, index, home.workspace)} {
    if (!loop.same_codec) codec_->enable_compression({.algorithm = Compression::off}, Direction::outbound);
    transport_->start({std::shared_ptr<void>{}, this});
  }
  AsioConnection(const AsioConnection&) = delete;
  AsioConnection& operator=(const AsioConnection&) = delete;
  ~AsioConnection() override { delete spare_.load(); }

  std::unique_ptr<Outgoing> take_spare() {
    std::unique_ptr<Outgoing> spare{spare_.exchange(nullptr, std::memory_order_acquire)};
    return spare ? std::move(spare) : std::make_unique<Outgoing>();
  }

  /// On the loop.
  void write(std::unique_ptr<Outgoing> tick) {
    const ByteView batch = tick->batch.view();
    std::size_t written = 0;
    for (const auto& [place, news] : tick->broadcasts) {
      write_own(batch.subspan(written, place - written));
      written = place;
      write_shared(*news);
    }
    write_own(batch.subspan(written));
    tick->broadcasts.clear();
    delete spare_.exchange(tick.release(), std::memory_order_acq_rel);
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
  AsioLoop& loop;
  BatchQueue decoded;

 private:
  void write_own(ByteView batch) {
    if (batch.empty()) return;
    codec_->codec().send_batch(loop.same_codec ? batch : loop.compressor.payload_of(batch), {});
  }
  void write_shared(Broadcast& news) {
    const ByteView batch = news.shared.batch.view();
    if (loop.same_codec) {
      loop.workspace.shared = &news.shared;
      codec_->codec().send_batch(batch, {});
      loop.workspace.shared = nullptr;
      return;
    }
    std::call_once(news.compressed, [&] { news.payload = text_of(loop.compressor.payload_of(batch)); });
    codec_->codec().send_batch(bytes_of(news.payload), {});
  }

  alignas(64) std::atomic<Outgoing*> spare_{nullptr};
  std::unique_ptr<Transport> transport_;
  std::unique_ptr<Chain> codec_;
};

class Asio final : public Design {
 public:
  Asio(const Shape& shape, AsioKind kind)
      : Design{shape}, open_(shape.connections), per_loop_{kind == AsioKind::post_per_loop} {
    while (loops_.size() < shape.loops) loops_.emplace_back(kind);
    for (std::size_t index = 0; index < shape.connections; ++index) {
      connections_.push_back(std::make_shared<AsioConnection>(loops_[index % loops_.size()],
                                                              transport_for(shape, index), index));
    }
    if (shape.hooked)
      hook_ = [this](std::size_t /*to*/, ByteView packet) { return plugin.see(packet), true; };
  }

  void send(Sends sends) override {
    for (const Send& send : sends)
      send.to != Send::everyone ? send_to(send.to, send.packet()) : broadcast(send.packet());
  }

  void flush() override {
    if (per_loop_) return flush_by_loop();
    for (std::size_t index = 0; index < connections_.size(); ++index) {
      asio::post(connections_[index]->loop.context,
                 [connection = connections_[index], tick = seal(index)]() mutable {
                   connection->write(std::move(tick));
                 });
    }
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
  void send_to(std::size_t index, ByteView packet) {
    if (!hook_ || hook_(index, packet)) open_[index].append(packet);
  }

  void broadcast(ByteView packet) {
    if (packet.size() < Limits{}.broadcast_threshold) {
      for (std::size_t index = 0; index < open_.size(); ++index) send_to(index, packet);
      return;
    }
    const auto news = std::make_shared<Broadcast>();
    put_packet(news->shared.batch.extend(detail::framed_size(packet)), packet);
    for (OpenBatch& open : open_) open.tick->broadcasts.emplace_back(open.size(), news);
  }

  std::unique_ptr<Outgoing> seal(std::size_t index) {
    return open_[index].change_for(connections_[index]->take_spare());
  }

  void flush_by_loop() {
    for (std::size_t loop = 0; loop < loops_.size(); ++loop) {
      std::vector<std::pair<std::shared_ptr<AsioConnection>, std::unique_ptr<Outgoing>>> ticks;
      ticks.reserve(connections_.size() / loops_.size() + 1);
      for (std::size_t index = loop; index < connections_.size(); index += loops_.size())
        ticks.emplace_back(connections_[index], seal(index));
      asio::post(loops_[loop].context, [ticks = std::move(ticks)]() mutable {
        for (auto& [connection, tick] : ticks) connection->write(std::move(tick));
      });
    }
  }

  std::deque<AsioLoop> loops_;
  std::vector<std::shared_ptr<AsioConnection>> connections_;
  std::vector<OpenBatch> open_;
  std::function<bool(std::size_t, ByteView)> hook_;  // false cancels the packet
  bool per_loop_;
};

}  // namespace

std::unique_ptr<Design> make_asio(const Shape& shape, AsioKind kind) {
  return std::make_unique<Asio>(shape, kind);
}

}  // namespace tickferry::bench
