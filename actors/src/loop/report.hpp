#pragma once
// What a connection's codec tells its game thread.
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <variant>
#include <vector>

#include "core/outlet_call.hpp"
#include "support/counters.hpp"
#include "tickferry/clock.hpp"
#include "tickferry/codec_options.hpp"
#include "tickferry/detail/buffer.hpp"

namespace tickferry::detail {

class ReportQueue;

/// Its payload is the packets.
struct DecodedBatch {
  TimePoint arrival;
};
/// A cipher has ignored a packet's reliability or channel.
struct MadeReliable {
  Cipher cipher;
};
/// The frames before a fence are decoded.
struct Fenced {
  ReportQueue* waiter;
};
/// On a tracked packet.
class Verdict {
 public:
  Verdict(std::uint64_t number, bool arrived) noexcept : both_{(number << 1U) | (arrived ? 1U : 0U)} {}

  [[nodiscard]] std::uint64_t number() const noexcept { return both_ >> 1U; }
  [[nodiscard]] bool arrived() const noexcept { return (both_ & 1U) != 0; }

 private:
  std::uint64_t both_;  // so that a report stays small
};
struct Secured {};      // the secure handshake is done
struct Stalled {};      // decoding waits for the game to catch up
struct Flushed {};      // the transport has the bytes of the oldest flush that has a callback
struct Lingering {};    // it has everything before a close
struct PeerLeft {};     // before its last frames were decoded
struct OutputEnded {};  // after a fault; the frames that came before it are still being decoded
struct Ended {};        // the last report

/// The game thread's end of a connection, as its codec knows it.
struct Recipient {
  DepthCounter delivered;
};

/// In a stream, `size` bytes of payload follow it, and then padding, so that each is read in place.
struct Report {
  /// An OutletCall is reported if only the game thread may use the transport.
  using Event = std::variant<DecodedBatch, Stalled, Flushed, Lingering, Fenced, Ended, OutletCall, Secured,
                             MadeReliable, OutputEnded, PeerLeft, Verdict>;

  Recipient* to = nullptr;
  [[no_unique_address]] Event event;  // the rest fits in its padding
  std::uint8_t channel = 0;           // of a batch
  std::uint32_t size = 0;

  // In a stream:
  [[nodiscard]] ByteView payload() const noexcept {
    return {reinterpret_cast<const std::uint8_t*>(this + 1), size};
  }
  [[nodiscard]] std::size_t stride() const noexcept {
    return sizeof(Report) + (size + alignof(Report) - 1) / alignof(Report) * alignof(Report);
  }
};
static_assert(std::is_trivially_copyable_v<Report>);

class ReportSink {
 public:
  virtual ~ReportSink() = default;
  virtual void report(const Report& report, ByteView payload) = 0;
};

/// Takes the first report off a stream that is not empty. It lasts as long as the stream's bytes.
inline const Report& take_report(ByteView& stream) noexcept {
  const Report& report = *reinterpret_cast<const Report*>(stream.data());
  stream = stream.subspan(report.stride());
  return report;
}

/// Such a one has a stream to itself, so that the game thread can keep it without a copy.
inline bool is_large_batch(const Report& report, std::size_t size) noexcept {
  return size > (std::size_t{8} << 10U) && std::holds_alternative<DecodedBatch>(report.event);
}
/// Where any other stream is cut, so that freeing one takes a drain no noticeable time.
inline constexpr std::size_t full_stream = std::size_t{256} << 10U;

/// One loop's reports for one site, gathered into one message.
struct ReportList {
  Buffer stream{};
  std::size_t reports = 0;
  std::vector<ReportQueue*> fences{};  // who waits for each
  bool ends_stream = false;

  [[nodiscard]] bool empty() const noexcept { return reports == 0 && fences.empty(); }
  void add(Report report, ByteView payload) {
    if (const auto* fenced = std::get_if<Fenced>(&report.event)) return fences.push_back(fenced->waiter);
    report.size = static_cast<std::uint32_t>(payload.size());
    std::uint8_t* place = stream.extend(report.stride());
    std::memcpy(place, &report, sizeof report);
    if (!payload.empty()) std::memcpy(place + sizeof report, payload.data(), payload.size());
    ++reports;
    ends_stream = is_large_batch(report, payload.size());
  }
};

}  // namespace tickferry::detail
