// Snapshots at 60 Hz beside an endless download, over QUIC and a simulated link, with default settings.
#include <array>
#include <cstring>
#include <random>
#include <thread>

#include "measure.hpp"
#include "suites.hpp"
#include "support/eventually.hpp"
#include "tickferry/runtime.hpp"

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
  LinkRun(const LinkCase& test, std::uint32_t seed, std::size_t ticks)
      : test_{test}, ticks_{ticks}, newest_(test.snapshots), random_{seed} {
    for (std::uint8_t& byte : file_) byte = static_cast<std::uint8_t>(random_() >> 8U);
    for (Endpoint* side : {&server_, &client_})
      side->on_close(
          [this](const Connection&, const CloseReason& reason) { fault_ = "it closed: " + reason.detail; });
    server_.on_packet([this](const Connection& from, Packet) { player_ = from; });
    server_.on_writable([this](const Connection&) { send_download(); });
    client_.on_packet([this](const Connection&, Packet packet) { hear(packet); });

    const Identity identity = Identity::generate();
    LinkSimulation link = test.link;
    link.seed = seed;
    const Listener door = server_.listen("quic://127.0.0.1:0", {.identity = identity});
    client_.connect(door.url(), {.server_key = identity.public_key(), .simulate = link})
        .send(bytes_of("login"));
    if (!test::eventually([&] { return drain(), client_.flush(), player_.is_open(); }))
      throw std::runtime_error{"the player did not join"};
  }
  LinkRun(const LinkRun&) = delete;
  LinkRun& operator=(const LinkRun&) = delete;
  ~LinkRun() { player_.abort(); }

  std::map<std::string, double> play() {
    constexpr std::chrono::nanoseconds period{1'000'000'000 / 60};
    const std::uint64_t sent_before = player_.info().sent_bytes;
    const auto began = std::chrono::steady_clock::now();
    Samples ages;
    for (std::size_t tick = 0; tick < ticks_; ++tick) {
      for (std::uint32_t part = 0; part < test_.snapshots; ++part) {
        if (tick >= ticks_ / 4) ages.add(static_cast<double>(tick - newest_[part]));
        send_snapshot({part, static_cast<std::uint32_t>(tick)});
      }
      if (tick == 0) send_download();
      server_.flush();
      std::this_thread::sleep_until(began + (period * static_cast<int>(tick + 1)));
      drain();
    }
    const double capacity = static_cast<double>(test_.link.rate) *
                            std::chrono::duration<double>{std::chrono::steady_clock::now() - began}.count();
    std::map<std::string, double> figures{
        {"download_share", static_cast<double>(downloaded_) / capacity},
        {"offered_share", static_cast<double>(player_.info().sent_bytes - sent_before) / capacity},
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
  void send_download() {
    for (SendResult result = SendResult::queued; result == SendResult::queued; sent_ += piece_size)
      result = player_.send(piece_at(sent_), {.channel = 1});
  }
  void send_snapshot(Header header) {
    Bytes snapshot(test_.snapshot_size);
    for (std::uint8_t& byte : snapshot) byte = static_cast<std::uint8_t>(random_() >> 8U);
    std::memcpy(snapshot.data(), &header, sizeof header);
    if (player_.send(snapshot, {.reliability = Reliability::unreliable}) != SendResult::queued)
      fault_ = "the download has congested the snapshots";
  }
  void hear(Packet packet) {
    if (packet.channel() == 1) {
      const ByteView expected = piece_at(downloaded_);
      if (!std::equal(packet.bytes().begin(), packet.bytes().end(), expected.begin(), expected.end()))
        fault_ = "the download was damaged";
      downloaded_ += piece_size;
      return;
    }
    Header header{};
    std::memcpy(&header, packet.bytes().data(), sizeof header);
    newest_.at(header.part) = std::max<std::size_t>(newest_.at(header.part), header.tick);
    ++arrived_;
  }
  void drain() {
    client_.drain(forever);
    server_.drain(forever);
    if (!fault_.empty()) throw std::runtime_error{std::string{test_.name} + ": " + fault_};
  }

  const LinkCase& test_;
  const std::size_t ticks_;
  std::vector<std::size_t> newest_;  // the tick of each part
  std::minstd_rand random_;
  Bytes file_ = Bytes(1'000'003 + piece_size);
  std::size_t sent_ = 0;
  std::size_t downloaded_ = 0;
  std::size_t arrived_ = 0;
  std::string fault_;
  Connection player_;
  Runtime server_runtime_{Config{.log = {.level = LogLevel::error}}};
  Runtime client_runtime_{Config{.log = {.level = LogLevel::error}}};
  Endpoint& server_ = server_runtime_.endpoint();
  Endpoint& client_ = client_runtime_.endpoint();
};

}  // namespace

Results run_links(const Workload& workload) {
  Results results;
  for (const std::string& design : chosen_designs(workload, {"tickferry"})) {
    for (const LinkCase& test : link_cases) {
      std::map<std::string, Samples> runs;
      for (std::uint32_t seed = 1; seed <= workload.connections; ++seed) {
        for (const auto& [figure, value] : LinkRun{test, seed, workload.ticks}.play())
          runs[figure].add(value);
      }
      for (const auto& [figure, values] : runs) results[design][test.name + ("." + figure)] = values.median();
    }
  }
  return results;
}

}  // namespace tickferry::bench
