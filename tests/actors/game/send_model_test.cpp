// Seeded scripts of sends, groups, hooks and repeated chunks, against a plain model of what each peer hears.
#include <algorithm>
#include <random>

#include "actors/rig.hpp"

namespace tickferry::test {
namespace {

using Heard = std::vector<std::pair<std::string, Reliability>>;

/// One connection, and all that it should have been sent.
struct Listener {
  Player* player;
  bool encrypted;
  bool open = true;
  Heard expected{};
};

struct Circle {
  Group group;
  std::vector<Listener*> members{};
};

/// What a hook does, by a packet's first byte: cancels it, replaces it, answers it, or tells a group.
constexpr std::string_view hooked_types = "crag";

class SendScript {
 public:
  SendScript(Mode mode, unsigned seed) : rig_{mode}, random_{seed} {
    Config& config = rig_.config;
    config.network.threads = 2;
    config.network.compression_cache = std::array{0U, 40'000U, 1U << 24U}.at(seed % 3);
    if (seed % 2 == 0) {
      config.limits.low_watermark = 1000;
      config.limits.high_watermark = 24'000;  // a log of 6000 bytes, and members that pass in and out of it
    }
    if (seed % 4 < 2) config.limits.cut_batch_packets = 7;
    if (seed % 5 == 0) config.limits.cut_batch_bytes = 3000;
    while (circles_.size() < 4) circles_.push_back({rig_.game().make_group()});
    while (listeners_.size() < 6) open();
  }

  void play() {
    for (int step = 0; step < 500 && !testing::Test::HasFailure(); ++step) act();
    for (const Listener& listener : listeners_) listener.player->wire->accept(true);
    rig_.tick();
    for (const Listener& listener : listeners_) EXPECT_TRUE(heard_by(*listener.player) == listener.expected);
    EXPECT_EQ(hook_calls_, expected_hook_calls_);
  }

  [[nodiscard]] std::uint64_t cache_hits() {
    const Snapshot snapshot = rig_.runtime().snapshot();
    std::uint64_t hits = snapshot.sites.at(0).compression_cache.hits;
    for (const LoopSnapshot& loop : snapshot.loops) hits += loop.compression_cache.hits;
    return hits;
  }

 private:
  struct Later {
    Listener* listener;
    std::string packet;
  };

  std::size_t below(std::size_t bound) { return random_() % bound; }

  void open() {
    Player& player = rig_.open();
    player.compress({.algorithm = below(4) == 0 ? Compression::snappy : Compression::deflate,
                     .level = below(4) == 0 ? 6 : 1});
    const bool encrypted = below(2) == 0;
    if (encrypted) player.encrypt();
    if (below(4) != 0) player.connection.activate();
    listeners_.push_back({&player, encrypted});
  }

  std::string some_packet() {
    const char type = below(6) == 0 ? hooked_types[below(hooked_types.size())] : 'p';
    if (below(12) != 0)
      return type + std::to_string(++serial_) + std::string(below(below(4) == 0 ? 600 : 30), '.');
    std::string chunk = type + noise(1000, 1) + std::string(1000 + below(4) * 2000, 'z');
    chunk[500] = static_cast<char>(below(2));  // so that some differ in one byte
    return chunk;
  }

  SendOptions some_options() {
    if (below(6) != 0) return {};
    return {.reliability = static_cast<Reliability>(below(4)), .compressible = below(2) == 0};
  }

  void hook(const Connection& to, PacketEvent& event) {
    ++hook_calls_;
    if (event.bytes()[0] == 'c') event.cancel();
    if (event.bytes()[0] == 'a') to.send(bytes_of("the answer"));
    if (event.bytes()[0] == 'g') circles_[0].group.send(bytes_of("news"));
    if (event.bytes()[0] == 'r') event.replace({'!'});
  }

  /// The model of one call. Returns for how many the packet is queued.
  std::size_t expect(const std::vector<Listener*>& recipients, const std::string& packet,
                     SendOptions options) {
    const auto hook_sees = [&](char type) {
      return hook_ && (sees_all_ || hooked_types.find(type) != std::string::npos);
    };
    const char type = hook_sees(packet[0]) ? packet[0] : '\0';
    std::vector<Later> later;
    std::size_t queued = 0;
    for (Listener* listener : recipients) {
      if (!listener->open) continue;
      expected_hook_calls_ += type != '\0' ? 1U : 0U;
      if (type == 'c') continue;
      ++queued;
      listener->expected.emplace_back(type == 'r' ? "!" : packet, listener->encrypted
                                                                      ? Reliability::reliable_ordered
                                                                      : options.reliability);
      if (type == 'a') later.push_back({listener, "the answer"});
      if (type != 'g') continue;
      for (Listener* member : circles_[0].members) later.push_back({member, "news"});
    }
    for (const auto& [listener, text] : later) {
      expected_hook_calls_ += hook_sees(text[0]) ? 1U : 0U;
      listener->expected.emplace_back(text, Reliability::reliable_ordered);
    }
    return queued;
  }

  void send(Listener& listener, const Circle& circle) {
    const std::string packet = some_packet();
    const SendOptions options = some_options();
    if (const std::size_t how = below(10); how < 2) {
      std::vector<Listener*> others = circle.members;
      std::erase(others, &listener);
      const std::size_t queued = expect(others, packet, options);
      EXPECT_EQ(circle.group.send_except(listener.player->connection, bytes_of(packet), options), queued);
    } else if (how < 6) {
      const std::size_t queued = expect(circle.members, packet, options);
      EXPECT_EQ(circle.group.send(bytes_of(packet), options), queued);
    } else if (how < 9) {
      const std::size_t queued = expect({&listener}, packet, options);
      EXPECT_EQ(listener.player->send(packet, options) <= SendResult::congested, queued == 1);
    } else {
      const std::size_t queued = expect({&listener, &listeners_.back()}, packet, options);
      EXPECT_EQ(rig_.game().broadcast({{listener.player->connection, listeners_.back().player->connection}},
                                      bytes_of(packet), options),
                queued);
    }
  }

  void switch_hook() {
    if (hook_) {
      EXPECT_TRUE(rig_.game().remove_hook(*std::exchange(hook_, std::nullopt)));
      return;
    }
    const Hook call = [this](const Connection& to, PacketEvent& event) { hook(to, event); };
    sees_all_ = below(4) == 0;
    hook_ = sees_all_ ? rig_.game().add_send_hook(call)
                      : rig_.game().add_send_hook_for({hooked_types.begin(), hooked_types.end()}, call);
  }

  void act() {
    Listener& listener = listeners_[listeners_.size() - 1 - below(6)];
    const Connection& connection = listener.player->connection;
    Circle& circle = circles_[below(circles_.size())];
    const std::size_t choice = below(100);
    if (choice < 66) {
      send(listener, circle);
    } else if (choice < 80) {
      const bool joins =
          listener.open && std::count(circle.members.begin(), circle.members.end(), &listener) == 0;
      if (joins) circle.members.push_back(&listener);
      EXPECT_EQ(circle.group.add(connection), joins);
    } else if (choice < 85) {
      EXPECT_EQ(circle.group.remove(connection), std::erase(circle.members, &listener) == 1);
    } else if (choice < 86) {
      circle = {rig_.game().make_group()};
    } else if (choice < 88) {
      switch_hook();
    } else if (choice < 92) {
      below(2) == 0 ? rig_.game().flush() : rig_.tick();
    } else if (choice < 95) {
      connection.flush();
    } else if (choice < 96) {
      connection.activate();
    } else if (choice < 99) {
      listener.player->wire->accept(below(3) != 0);
    } else {
      connection.close();
      listener.open = false;
      for (Circle& each : circles_) std::erase(each.members, &listener);
      open();
    }
    std::vector<Connection> members;
    members.reserve(circle.members.size());
    for (const Listener* member : circle.members) members.push_back(member->player->connection);
    EXPECT_THAT(circle.group.members(), testing::UnorderedElementsAreArray(members));
    EXPECT_EQ(circle.group.size(), members.size());
  }

  Heard heard_by(Player& player) const {
    const WireLog log = player.wire->log();
    Heard heard;
    for (std::size_t index = 0; index < log.frames.size(); ++index) {
      const Texts batch = player.remote.decode(log.frames[index]);
      std::size_t bytes = 0;
      for (const std::string& packet : batch) {
        heard.emplace_back(packet, log.reliabilities[index]);
        bytes += detail::framed_size(bytes_of(packet));
      }
      EXPECT_LE(batch.size(), rig_.config.limits.cut_batch_packets);
      EXPECT_TRUE(batch.size() == 1 || bytes <= rig_.config.limits.cut_batch_bytes);
    }
    return heard;
  }

  Rig rig_;
  std::mt19937 random_;
  std::deque<Listener> listeners_;
  std::vector<Circle> circles_;
  std::optional<HookId> hook_;
  bool sees_all_ = false;
  std::size_t serial_ = 0;
  std::size_t hook_calls_ = 0;
  std::size_t expected_hook_calls_ = 0;
};

class SendModel : public testing::TestWithParam<Mode> {};
INSTANTIATE_TEST_SUITE_P(, SendModel, testing::Values(no_workers, workers, Mode{.polled = true}), mode_name);

TEST_P(SendModel, EachPeerHearsWhatThePlainModelSays) {
  for (unsigned seed = 1; seed <= 30 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    SendScript script{GetParam(), seed};
    script.play();
    EXPECT_EQ(script.cache_hits() != 0, seed % 3 != 0);
  }
}

}  // namespace
}  // namespace tickferry::test
