#include "analyze/compressors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <stdexcept>

#include "platform/platform.hpp"
#include "tickferry/detail/codec.hpp"

namespace tickferry::cli {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr int rounds = 6;
constexpr std::chrono::milliseconds shortest_timing{4};
constexpr std::chrono::milliseconds long_enough{
    400};  // a setting that has had this much gets no further round

/// Keeps the frames that it is sent, and gives them back as often as it is rewound.
class FrameStore final : public Transport {
 public:
  [[nodiscard]] TransportTraits traits() const override { return {}; }

  bool send(ByteView frame, Reliability /*reliability*/) override {
    bytes_.append(frame);
    ends_.push_back(bytes_.size());
    return true;
  }

  std::optional<ByteView> receive() override {
    if (next_ == ends_.size()) return std::nullopt;
    const std::size_t begin = next_ == 0 ? 0 : ends_[next_ - 1];
    return bytes_.view().first(ends_[next_++]).subspan(begin);
  }

  void rewind() { next_ = 0; }
  void clear() {
    bytes_.clear();
    ends_.clear();
  }
  [[nodiscard]] std::size_t frames() const { return ends_.size(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_.size(); }

 private:
  detail::Buffer bytes_;
  std::vector<std::size_t> ends_;
  std::size_t next_ = 0;
};

/// The time of one pass. A short one is repeated, with ever fewer looks at the clock, which cost time too.
template <class Pass>
double seconds_for(const Pass& pass) {
  const auto start = detail::platform::thread_time();
  for (std::size_t done = 0, goal = 1;; goal *= 2) {
    for (; done < goal; ++done) pass();
    const auto spent = detail::platform::thread_time() - start;
    if (spent >= shortest_timing) return Seconds{spent}.count() / static_cast<double>(done);
  }
}

/// Stands for one loop, whose buffers and compressors all its connections share.
class Bench {
 public:
  Bench(const Batches& batches, const Config& config, const ProgressSink& progress)
      : batches_{batches}, codec_{config.codec}, progress_{progress} {
    // A cache that holds nothing: large packets leave as frames of their own, and each is compressed anew.
    workspace_.cache.set_capacity(config.network.compression_cache != 0 ? 1 : 0);
  }

  /// Finds the sizes, as those of a new connection, and checks the round trip. Its times are upper bounds.
  void weigh(Trial& trial, const std::string& label) {
    const auto chain = chain_for(trial);
    const auto start = detail::platform::thread_time();
    send_all(*chain, label);
    const auto spent = detail::platform::thread_time() - start;
    trial.compress_seconds = Seconds{std::max<Duration>(spent, shortest_timing)}.count();
    trial.frames = store_.frames();
    trial.wire_bytes = store_.bytes();
    check_round_trip(*chain);
    trial.decompress_seconds = seconds_for([&] { receive_all(*chain); });
  }

  /// Keeps the best times, since whatever else the machine does can only add to them.
  void time_again(Trial& trial, const std::string& label) {
    const auto chain = chain_for(trial);
    const double compress = seconds_for([&] { send_all(*chain, label); });
    const double decompress = seconds_for([&] { receive_all(*chain); });
    trial.compress_seconds = std::min(trial.compress_seconds, compress);
    trial.decompress_seconds = std::min(trial.decompress_seconds, decompress);
  }

 private:
  std::unique_ptr<Chain> chain_for(const Trial& trial) {
    const Format other = trial.compression == Compression::lz4 ? Format::native : Format::bedrock;
    const Format format = supports(codec_.format, trial.compression) ? Format{codec_.format} : other;
    auto chain = std::make_unique<Chain>(store_,
                                         ChainOptions{.format = format,
                                                      .max_batch = batches_.bytes.size(),
                                                      .max_packets = SIZE_MAX,
                                                      .piece_size = codec_.piece_size},
                                         &workspace_);
    chain->enable_compression({.algorithm = trial.compression,
                               .threshold = codec_.threshold,
                               .level = trial.level,
                               .id_byte = codec_.id_byte || format != codec_.format});
    return chain;
  }

  void send_all(Chain& chain, const std::string& label) {
    constexpr std::size_t between_reports = std::size_t{256} << 10U;
    store_.clear();
    std::size_t reported = 0;
    for (const Batches::Entry& entry : batches_.entries) {
      if (entry.offset - reported >= between_reports) {
        reported = entry.offset;
        progress_(fmt::format("{}: {}%", label, 100 * reported / batches_.bytes.size()));
      }
      chain.codec().send_batch(batches_.view(entry), {}, entry.only_small);
    }
  }

  void receive_all(Chain& chain) {
    store_.rewind();
    for (bool more = true; more;) more = chain.codec().receive_batch().has_value();
  }

  /// Batches may come back in more parts than they went, so they are compared as one run of bytes.
  void check_round_trip(Chain& chain) {
    store_.rewind();
    std::string_view expected = text_of(batches_.bytes.view());
    while (const auto batch = chain.codec().receive_batch()) {
      if (!expected.starts_with(text_of(batch->bytes)))
        throw std::runtime_error{"a packet came back changed"};
      expected.remove_prefix(batch->bytes.size());
    }
    if (!expected.empty()) throw std::runtime_error{"a packet did not come back"};
  }

  const Batches& batches_;
  const CodecOptions& codec_;
  const ProgressSink& progress_;
  detail::Workspace workspace_;
  FrameStore store_;
};

std::vector<Trial> settings_to_try(const CodecOptions& codec) {
  constexpr int highest_level = 12;
  std::vector<Trial> trials;
  if (codec.compression_options().algorithm == Compression::off) trials.push_back({Compression::off});
  trials.push_back({Compression::none});
  for (int level = 1; level <= highest_level; ++level) trials.push_back({Compression::deflate, level});
  trials.push_back({Compression::snappy});
  trials.push_back({Compression::lz4});
  return trials;
}

}  // namespace

std::string Trial::name() const {
  return compression == Compression::deflate ? fmt::format("deflate {}", level)
                                             : std::string{to_string(compression)};
}

// The settings take turns, so that a busy moment of the machine does not fall on one of them alone.
std::vector<Trial> try_compressors(const Batches& batches, const Config& config,
                                   const ProgressSink& progress) {
  Bench bench{batches, config, progress};
  std::vector<Trial> trials = settings_to_try(config.codec);
  for (int round = 1; round <= rounds; ++round) {
    for (std::size_t index = 0; index < trials.size(); ++index) {
      Trial& trial = trials[index];
      if (Seconds{trial.compress_seconds} * (round - 1) >= long_enough) continue;
      const std::string label =
          round == 1 ? fmt::format("measuring {} ({} of {})", trial.name(), index + 1, trials.size())
                     : fmt::format("timing {} again (round {} of {})", trial.name(), round, rounds);
      progress(label);
      try {
        round == 1 ? bench.weigh(trial, label) : bench.time_again(trial, label);
      } catch (const std::runtime_error& error) {
        throw std::runtime_error{trial.name() + " failed on this trace: " + error.what()};
      }
    }
  }
  return trials;
}

}  // namespace tickferry::cli
