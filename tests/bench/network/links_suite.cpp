// Snapshots at 60 Hz beside an endless download, through a simulated link.
#include <array>
#include <cstring>
#include <future>
#include <optional>
#include <random>
#include <thread>

#include "measure.hpp"
#include "network/link_relay.hpp"
#include "network/station.hpp"
#include "suites.hpp"
#include "support/eventually.hpp"
#include "tickferry/limits.hpp"

namespace tickferry::bench {
namespace {

using namespace std::chrono_literals;

struct LinkCase {
  const char* name;
  LinkSimulation link;
  std::size_t snapshots = 1;  // in a tick
  std::size_t snapshot_size = 400;
};

constexpr std::size_t mbit = 125'000;
constexpr std::size_t KiB = Limits::KiB;
constexpr std::array link_cases{
    LinkCase{"lossy", {.loss = 0.02, .delay = 50ms, .rate = 2 * mbit, .queue = 16 * KiB}},
    LinkCase{"clean", {.delay = 25ms, .rate = 2 * mbit, .queue = 64 * KiB}},
    LinkCase{"slow_lossy", {.loss = 0.02, .delay = 50ms, .rate = mbit / 2, .queue = 16 * KiB}},
    LinkCase{"slow_bloated", {.delay = 25ms, .rate = mbit / 2, .queue = 256 * KiB}},
    LinkCase{"far", {.delay = 125ms, .rate = 100 * mbit, .queue = 1024 * KiB}},
    LinkCase{"busy", {.loss = 0.05, .delay = 25ms, .rate = 20 * mbit, .queue = 256 * KiB}, 10, 1000},
};

/// One player behind one link.
class LinkRun {
 public:
  LinkRun(const std::string& design, const LinkCase& test, std::uint32_t seed, std::size_t ticks)
      : test_{test}, ticks_{ticks}, newest_(test.snapshots), random_{seed} {
    for (std::uint8_t& byte : file_) byte = static_cast<std::uint8_t>(random_() >> 8U);
    // Its rate does not count IP headers, and told the whole of it, it fills the link's queue.
    const std::size_t told = design == "gns_told" ? test.link.rate * 95 / 100 : 0;
    const Identity identity = Identity::generate();
    server_ = make_station(
        design, {identity, [this](std::size_t, std::uint8_t, ByteView) { joined_ = true; }, 1, told});
    client_ = make_station(
        design,
        {identity, [this](std::size_t, std::uint8_t channel, ByteView packet) { hear(channel, packet); }, 1,
         told});

    LinkSimulation link = test.link;
    link.seed = seed;
    client_->connect(relay_.emplace(server_->listen(), link).port());
    client_->send(0, bytes_of("login"), {});
    if (!test::eventually([&] { return drain(), client_->flush(), joined_; }))
      throw std::runtime_error{"the player did not join"};
  }

  std::map<std::string, double> play() {
    constexpr std::chrono::nanoseconds period{1'000'000'000 / 60};
    const std::uint64_t sent_before = relay_->by_server().bytes;
    const auto began = std::chrono::steady_clock::now();
    Samples ages;
    for (std::size_t tick = 0; tick < ticks_; ++tick) {
      for (std::uint32_t part = 0; part < test_.snapshots; ++part) {
        if (tick >= ticks_ / 4) ages.add(static_cast<double>(tick - newest_[part]));
        send_snapshot({part, static_cast<std::uint32_t>(tick)});
      }
      for (; server_->wants_download(0); sent_ += piece_size)
        server_->send(0, piece_at(sent_), {.channel = Station::download_channel});
      server_->flush();
      std::this_thread::sleep_until(began + (period * static_cast<int>(tick + 1)));
      drain();
    }
    const double capacity = static_cast<double>(test_.link.rate) *
                            std::chrono::duration<double>{std::chrono::steady_clock::now() - began}.count();
    std::map<std::string, double> figures{
        {"download_share", static_cast<double>(downloaded_) / capacity},
        {"offered_share", static_cast<double>(relay_->by_server().bytes - sent_before) / capacity},
        {"age_ticks_p50", ages.median()},
        {"age_ticks_p99", ages.percentile(0.99)}};
    std::this_thread::sleep_for(test_.link.delay +
                                std::min<Duration>(period * static_cast<int>(ticks_), 300ms));
    drain();  // the last snapshots
    figures["arrived_share"] = static_cast<double>(arrived_) / static_cast<double>(ticks_ * test_.snapshots);
    return figures;
  }

 private:
  struct Header {
    std::uint32_t part;
    std::uint32_t tick;
  };
  static constexpr std::size_t piece_size = 4 * KiB;

  /// A file of a prime size, over and over, so that no two pieces are alike.
  [[nodiscard]] ByteView piece_at(std::size_t offset) const {
    return ByteView{file_}.subspan(offset % (file_.size() - piece_size), piece_size);
  }
  void send_snapshot(Header header) {
    Bytes snapshot(test_.snapshot_size);
    for (std::uint8_t& byte : snapshot) byte = static_cast<std::uint8_t>(random_() >> 8U);
    std::memcpy(snapshot.data(), &header, sizeof header);
    server_->send(0, snapshot, {.reliability = Reliability::unreliable});
  }
  void hear(std::uint8_t channel, ByteView packet) {
    if (channel == Station::download_channel) {
      const ByteView expected = piece_at(downloaded_);
      damaged_ = damaged_ || !std::equal(packet.begin(), packet.end(), expected.begin(), expected.end());
      downloaded_ += piece_size;
      return;
    }
    Header header{};
    std::memcpy(&header, packet.data(), sizeof header);
    newest_.at(header.part) = std::max<std::size_t>(newest_.at(header.part), header.tick);
    ++arrived_;
  }
  void drain() {
    client_->drain();
    server_->drain();
    if (damaged_) throw std::runtime_error{"the download was damaged"};
  }

  const LinkCase& test_;
  const std::size_t ticks_;
  std::vector<std::size_t> newest_;  // the tick of each part
  std::minstd_rand random_;
  Bytes file_ = Bytes(1'000'003 + piece_size);
  std::size_t sent_ = 0;
  std::size_t downloaded_ = 0;
  std::size_t arrived_ = 0;
  bool joined_ = false;
  bool damaged_ = false;
  std::optional<LinkRelay> relay_;
  std::unique_ptr<Station> server_;
  std::unique_ptr<Station> client_;
};

/// Each link's runs follow one another on a thread of its own.
std::map<std::string, double> medians_on(const LinkCase& test, const std::string& design,
                                         const Workload& workload) try {
  std::map<std::string, Samples> runs;
  for (std::uint32_t seed = 1; seed <= workload.connections; ++seed) {
    for (const auto& [figure, value] : LinkRun{design, test, seed, workload.ticks}.play())
      runs[figure].add(value);
  }
  std::map<std::string, double> medians;
  for (const auto& [figure, values] : runs) medians[test.name + ("." + figure)] = values.median();
  return medians;
} catch (const std::exception& error) {
  throw std::runtime_error{design + " on " + test.name + ": " + error.what()};
}

}  // namespace

Results run_links(const Workload& workload) {
  Results results;
  for (const std::string& design : chosen_designs(workload, built_of({"tickferry", "gns", "gns_told"}))) {
    std::vector<std::future<std::map<std::string, double>>> links;
    links.reserve(link_cases.size());
    for (const LinkCase& test : link_cases)
      links.push_back(std::async(std::launch::async, [&] { return medians_on(test, design, workload); }));
    for (auto& link : links) results[design].merge(link.get());
  }
  return results;
}

}  // namespace tickferry::bench
