#include "report.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "inspect/cells.hpp"
#include "tickferry/detail/batch.hpp"
#include "tickferry/detail/codec.hpp"

namespace tickferry::cli {
namespace {

double quotient(std::uint64_t part, std::uint64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

/// A trial, scaled from its sample to the whole trace.
struct Verdict {
  Verdict(const Analysis& analysis, const Trial& trial) {
    const Workload& workload = analysis.workload;
    const double scale = 1 / workload.measured_share();
    const double to_us_per_tick = scale * 1e6 / static_cast<double>(workload.ticks);
    const auto scaled = [&](std::uint64_t count) {
      return static_cast<std::uint64_t>(std::llround(static_cast<double>(count) * scale));
    };
    frames = scaled(trial.frames);
    wire_bytes = scaled(trial.wire_bytes);
    ratio = quotient(workload.batch_bytes, wire_bytes);
    compress_us = trial.compress_seconds * to_us_per_tick;
    decompress_us = trial.decompress_seconds * to_us_per_tick;
    supported = supports(analysis.config.codec.format, trial.compression);
    current = analysis.current && analysis.current->algorithm == trial.compression &&
              (trial.compression != Compression::deflate || analysis.current->level == trial.level);
  }

  std::uint64_t frames;
  std::uint64_t wire_bytes;
  double ratio;
  double compress_us;
  double decompress_us;
  bool supported;
  bool current;
};

std::string name_of_type(const Config& config, std::uint16_t type, const std::string& otherwise) {
  const auto named = config.packet_types.find(type);
  return named != config.packet_types.end() ? named->second : otherwise;
}

std::string type_rows(const Analysis& analysis) {
  const Workload& workload = analysis.workload;
  constexpr const char* layout = "{:>4}  {} {:>10} {:>11} {:>7} {:>11}\n";
  constexpr std::size_t name_width = 28;
  std::string text =
      fmt::format(layout, "TYPE", left_cell("NAME", name_width), "PACKETS", "BYTES", "SHARE", "BYTES EACH");
  for (const TypeTotal& total : workload.types) {
    text += fmt::format(layout, total.type,
                        left_cell(name_of_type(analysis.config, total.type, "-"), name_width), total.packets,
                        total.bytes, decimal(100 * quotient(total.bytes, workload.packet_bytes), 1) + '%',
                        decimal(quotient(total.bytes, total.packets), 0));
  }
  return text;
}

std::string compressor_rows(const Analysis& analysis) {
  constexpr const char* layout = "{:<11} {:>5} {:>11} {:>7} {:>11} {:>11}{}\n";
  const auto time = [](double us) { return decimal(us, us < 9.995 ? 2 : 1); };
  std::string text =
      fmt::format(layout, "", "", "", "", "COMPRESS", "DECOMPRESS", "") +
      fmt::format(layout, "compression", "level", "WIRE BYTES", "RATIO", "us/tick", "us/tick", "");
  for (const Trial& trial : analysis.trials) {
    const Verdict verdict{analysis, trial};
    std::string marks = verdict.current ? "  current" : "";
    if (!verdict.supported) marks += fmt::format("  not in {}", to_string(analysis.config.codec.format));
    text += fmt::format(layout, to_string(trial.compression),
                        trial.compression == Compression::deflate ? std::to_string(trial.level) : "-",
                        verdict.wire_bytes, decimal(verdict.ratio, 2), time(verdict.compress_us),
                        time(verdict.decompress_us), marks);
  }
  return text;
}

std::string notes_on(const Analysis& analysis) {
  const Workload& workload = analysis.workload;
  const CodecOptions& codec = analysis.config.codec;
  std::string text =
      "To choose a row, set the keys compression and level in [codec], as in\n"
      "compression = \"deflate\" and level = 6. Each row gave every packet back.\n"
      "The figures are for one connection on this machine, without encryption.\n";
  if (workload.measured_share() < 1) {
    text += fmt::format("They are estimated from {:.1f}% of the trace; --whole measures all of it.\n",
                        100 * workload.measured_share());
  }
  if (!codec.id_byte) {
    text += "codec.id_byte is false, so deflate and snappy compress every batch.\n";
  } else if (codec.threshold == 0) {
    text += "codec.threshold is 0, so no batch is compressed, whatever the row.\n";
  } else {
    text +=
        fmt::format("A batch of less than {} bytes (codec.threshold) is not compressed.\n", codec.threshold);
  }
  if (!detail::has_isal()) text += "This build lacks ISA-L, which makes deflate quicker at level 1.\n";
  if (analysis.config.network.compression_cache == 0)
    return text + "The compression cache is off, so large packets stay in their batches.\n";
  return text + fmt::format(
                    "The compression cache is not counted, since its hits depend on other players.\n"
                    "It can save the time for packets of {} bytes or more: {:.0f}% of these bytes.\n",
                    detail::large_packet, 100 * quotient(workload.large_packet_bytes, workload.packet_bytes));
}

}  // namespace

std::string analysis_as_text(const Analysis& analysis) {
  const Workload& workload = analysis.workload;
  return fmt::format("{} packets of {} bytes in {} ticks, read in the {} format\n\n{}\n{}\n{}",
                     workload.packets, workload.packet_bytes, workload.ticks,
                     to_string(analysis.config.codec.format), type_rows(analysis), compressor_rows(analysis),
                     notes_on(analysis));
}

std::string analysis_as_json(const Analysis& analysis) {
  using Json = nlohmann::ordered_json;
  const auto rounded = [](double value) { return std::round(value * 1e4) / 1e4; };
  const Workload& workload = analysis.workload;
  Json types = Json::array();
  for (const TypeTotal& total : workload.types) {
    types.push_back({{"type", total.type},
                     {"name", name_of_type(analysis.config, total.type, std::to_string(total.type))},
                     {"packets", total.packets},
                     {"bytes", total.bytes}});
  }
  Json compressors = Json::array();
  for (const Trial& trial : analysis.trials) {
    const Verdict verdict{analysis, trial};
    compressors.push_back({{"compression", to_string(trial.compression)},
                           {"level", trial.compression == Compression::deflate ? Json(trial.level) : Json()},
                           {"frames", verdict.frames},
                           {"wire_bytes", verdict.wire_bytes},
                           {"ratio", rounded(verdict.ratio)},
                           {"compress_us_per_tick", rounded(verdict.compress_us)},
                           {"decompress_us_per_tick", rounded(verdict.decompress_us)},
                           {"supported", verdict.supported},
                           {"current", verdict.current}});
  }
  const Json report{{"format", to_string(analysis.config.codec.format)},
                    {"threshold", analysis.config.codec.threshold},
                    {"isal", detail::has_isal()},
                    {"ticks", workload.ticks},
                    {"packets", workload.packets},
                    {"bytes", workload.packet_bytes},
                    {"batch_bytes", workload.batch_bytes},
                    {"large_packet_bytes", workload.large_packet_bytes},
                    {"measured_share", rounded(workload.measured_share())},
                    {"packet_types", types},
                    {"compressors", compressors}};
  return report.dump(2) + "\n";
}

}  // namespace tickferry::cli
