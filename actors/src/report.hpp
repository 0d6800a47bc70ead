#pragma once
// What a connection's codec tells its game thread.
#include <cstdint>
#include <cstring>

#include "tickferry/clock.hpp"
#include "tickferry/detail/buffer.hpp"
#include "tickferry/peer.hpp"

namespace tickferry::detail {

struct Receiver;

/// In a stream, `size` bytes of payload follow it, and then padding, so that each is read in place.
struct Report {
  enum class Kind : std::uint8_t {
    batch,      // decoded packets; `value` is their arrival time
    stalled,    // decoding waits for the game to catch up
    flushed,    // the transport has the bytes of the oldest flush that has a callback
    lingering,  // it has everything before a close
    fenced,     // the frames before a fence are decoded
    ended,      // the last report

    // Calls on an outlet that only the game thread may drive.
    write,
    mark,   // `value` is the batch's size; `flag` asks for `flushed`
    close,  // `flag` asks for a linger
    retry,
    resume,
  };

  Receiver* to = nullptr;
  std::int64_t value = 0;
  std::uint32_t size = 0;
  Kind kind = Kind::batch;
  Reliability reliability = Reliability::reliable_ordered;
  bool flag = false;

  [[nodiscard]] TimePoint arrival() const noexcept { return TimePoint{Duration{value}}; }

  // In a stream:
  [[nodiscard]] ByteView payload() const noexcept {
    return {reinterpret_cast<const std::uint8_t*>(this + 1), size};
  }
  [[nodiscard]] std::size_t stride() const noexcept {
    return sizeof(Report) + (size + alignof(Report) - 1) / alignof(Report) * alignof(Report);
  }
};

class Reports {
 public:
  virtual ~Reports() = default;
  virtual void report(const Report& report, ByteView payload) = 0;
};

inline void append_report(Buffer& stream, Report report, ByteView payload) {
  report.size = static_cast<std::uint32_t>(payload.size());
  std::uint8_t* place = stream.extend(report.stride());
  std::memcpy(place, &report, sizeof report);
  if (!payload.empty()) std::memcpy(place + sizeof report, payload.data(), payload.size());
}

/// One loop's reports for one endpoint, gathered into one message.
struct Delivery {
  Buffer stream;
  std::size_t reports = 0;
  std::size_t fences = 0;
};

}  // namespace tickferry::detail
