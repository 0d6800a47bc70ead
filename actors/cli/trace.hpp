#pragma once
// Traffic traces: records of [u32 tick][u32 length][packet], little-endian, with no file header.
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <stdexcept>
#include <vector>

#include "tickferry/bytes.hpp"

namespace tickferry::cli {

struct TraceTick {
  std::uint32_t number = 0;  ///< As recorded; it may start anywhere and have gaps.
  std::vector<Bytes> packets{};
};

/// A plain value. A tick without packets has no entry, so gaps cost nothing.
struct Trace {
  std::vector<TraceTick> ticks{};
  std::size_t packets = 0;
  std::size_t bytes = 0;  ///< Of all packets.
};

class TraceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// At least one tick, and no empty tick or packet. Throws TraceError.
Trace parse_trace(ByteView data);
/// As parse_trace(); the message names the file.
Trace load_trace(const std::filesystem::path& file);

using RecordVisitor = std::function<void(std::uint32_t tick, ByteView packet)>;
/// As load_trace(), but keeps nothing: a Trace of small packets takes several times its file's size.
void visit_trace(const std::filesystem::path& file, const RecordVisitor& visit);

}  // namespace tickferry::cli
