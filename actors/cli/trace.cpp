#include "trace.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <string>
#include <system_error>

namespace tickferry::cli {
namespace {

constexpr std::size_t record_header_size = 8;
constexpr std::size_t max_packet_size = std::size_t{16} << 20U;
constexpr std::size_t max_file_size = std::size_t{256} << 20U;

std::uint32_t read_u32(ByteView bytes) {
  std::uint32_t value = 0;
  for (unsigned index = 0; index < 4; ++index) value |= std::uint32_t{bytes[index]} << (8 * index);
  return value;
}

Bytes read_file(const std::filesystem::path& path) {
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file{std::fopen(path.string().c_str(), "rb"), close};
  if (!file) throw TraceError{"cannot open the trace: " + std::generic_category().message(errno)};
  Bytes data;
  std::array<std::uint8_t, 65536> block{};
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    if (data.size() + size > max_file_size) throw TraceError{"a trace has at most 256 MiB"};
    data.insert(data.end(), block.data(), block.data() + size);
  }
  if (std::ferror(file.get()) != 0) {
    throw TraceError{"cannot read the trace: " + std::generic_category().message(errno)};
  }
  return data;
}

void visit_records(ByteView data, const RecordVisitor& visit) {
  if (data.empty()) throw TraceError{"the trace is empty"};
  std::uint32_t last_tick = 0;
  for (std::size_t offset = 0, number = 1; offset < data.size(); ++number) {
    const auto record = [&] { return fmt::format("record {}, at byte {},", number, offset); };
    const auto cut_off = [&](std::size_t missing) {
      return TraceError{fmt::format(
          "{}{} lacks {} of its bytes",
          offset == 0 ? "not a trace, or one that is cut off: " : "the trace is cut off: ", record(),
          missing)};
    };
    const auto foreign = [&](const std::string& why) {
      return TraceError{"not a trace: " + record() + " " + why +
                        " (a record is a u32 tick, a u32 length and a packet)"};
    };

    const ByteView rest = data.subspan(offset);
    if (rest.size() < record_header_size) throw cut_off(record_header_size - rest.size());
    const std::uint32_t tick = read_u32(rest);
    const std::size_t size = read_u32(rest.subspan(4));
    if (size == 0 || size > max_packet_size) throw foreign(fmt::format("has a length of {}", size));
    if (tick < last_tick) throw foreign(fmt::format("goes back from tick {} to {}", last_tick, tick));
    if (rest.size() - record_header_size < size) throw cut_off(record_header_size + size - rest.size());

    visit(tick, rest.subspan(record_header_size, size));
    last_tick = tick;
    offset += record_header_size + size;
  }
}

RecordVisitor appending_to(Trace& trace) {
  return [&trace](std::uint32_t tick, ByteView packet) {
    if (trace.ticks.empty() || tick != trace.ticks.back().number) trace.ticks.push_back({.number = tick});
    trace.ticks.back().packets.emplace_back(packet.begin(), packet.end());
    ++trace.packets;
    trace.bytes += packet.size();
  };
}

}  // namespace

Trace parse_trace(ByteView data) {
  Trace trace;
  visit_records(data, appending_to(trace));
  return trace;
}

Trace load_trace(const std::filesystem::path& file) {
  Trace trace;
  visit_trace(file, appending_to(trace));
  return trace;
}

void visit_trace(const std::filesystem::path& file, const RecordVisitor& visit) {
  try {
    visit_records(read_file(file), visit);
  } catch (const TraceError& error) {
    throw TraceError{file.string() + ": " + error.what()};
  }
}

}  // namespace tickferry::cli
