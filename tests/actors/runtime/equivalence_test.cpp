// Seeded scripts, played to an inline runtime and to offloaded ones, must leave the same bytes, events and
// callbacks, through faults and each kind of shutdown.
#include <random>

#include "actors/rig.hpp"

namespace tickferry::test {
namespace {

struct Outcomes {
  std::vector<WireLog> wires;
  std::vector<Texts> events;
  Texts results;
  std::set<Cause> causes;
};

/// Outbound calls race the workers freely. The script waits for them only around what a peer does, since
/// nothing orders that against the game's calls.
class Script {
 public:
  Script(Mode mode, unsigned seed) : rig_{mode}, random_{seed} {
    rig_.config.network.threads = 3;
    // It is on, and too small to keep anything: a packet that is sent again may have been compressed better.
    rig_.config.network.compression_cache = 1024;
    rig_.config.limits.cut_batch_bytes = 3000;
    rig_.config.limits.cut_batch_packets = 6;
    rig_.config.log.level = LogLevel::off;
    rig_.on_packet = [this](Player& player, Packet packet) {
      note(player, "packet " + player.packets.back());
      if (packet.bytes().size() % 3 == 0) player.connection.send(packet.bytes());
    };
    rig_.on_close = [this](Player& player) {
      note(player, "closed " + testing::PrintToString(player.closes));
      outcomes_.causes.insert(player.closes.back().cause);
    };
    rig_.game().on_writable(
        [this](const Connection& to) { outcomes_.events[to.id() - 1].emplace_back("writable"); });
    if (seed % 2 == 0) rig_.game().add_send_hook(meddle);
    groups_ = {rig_.game().make_group(), rig_.game().make_group()};
  }

  Outcomes play() {
    while (playing_.size() < 5) playing_.push_back(open());
    for (int step = 0; step < 250; ++step) act(playing_[below(playing_.size())]);
    shut_down();
    EXPECT_EQ(callbacks_owed_, 0);
    for (const Player* player : everyone_) outcomes_.wires.push_back(player->wire->log());
    return std::move(outcomes_);
  }

 private:
  struct Seat {
    Player* player;
    bool has_key = false;
    bool refusing = false;
    bool backlogged = false;
  };

  static void meddle(const Connection& to, PacketEvent& event) {
    const std::size_t kind = event.bytes().size() % 11;
    if (kind == 0) event.cancel();
    if (kind == 1) event.replace({1, 2, 3});
    if (kind == 2) to.send(bytes_of("extra"));
    if (kind == 3) to.flush();
  }

  std::size_t below(std::size_t bound) { return random_() % bound; }

  std::string some_packet() {
    const std::size_t size = 1 + below(below(4) == 0 ? 4000 : 100);
    return below(2) == 0 ? noise(size, static_cast<unsigned>(random_())) : std::string(size, 'z');
  }

  SendOptions some_options() {
    if (below(5) != 0) return {};
    return {.reliability = static_cast<Reliability>(below(4)), .compressible = below(2) == 0};
  }

  Seat open() {
    outcomes_.events.resize(everyone_.size() + 1);
    return {everyone_.emplace_back(&rig_.open())};
  }

  void note(const Player& player, std::string event) {
    outcomes_.events[player.connection.id() - 1].push_back(std::move(event));
  }

  void act(Seat& seat) {
    Player& player = *seat.player;
    const Connection& connection = player.connection;
    const std::size_t choice = below(100);
    if (choice < 5) {
      const Group& group = groups_.at(below(2));
      if (!group.add(connection)) group.remove(connection);
    } else if (choice < 20) {
      const Group& group = groups_.at(below(2));
      const std::string packet = some_packet();
      outcomes_.results.push_back(std::to_string(group.send(bytes_of(packet), some_options())));
    } else if (choice < 50) {
      const std::string packet = some_packet();
      outcomes_.results.push_back(std::to_string(static_cast<int>(player.send(packet, some_options()))));
    } else if (choice < 60) {
      std::vector<Connection> recipients;
      for (const Player* recipient : everyone_)
        recipients.insert(recipients.end(), below(3), recipient->connection);
      const std::string packet = some_packet();
      outcomes_.results.push_back(
          std::to_string(rig_.game().broadcast(recipients, bytes_of(packet), some_options())));
    } else if (choice < 66) {
      rig_.game().flush();
    } else if (choice < 72) {
      flush(player);
    } else if (choice < 78) {
      connection.enable_compression(
          {.algorithm = static_cast<Compression>(below(4)), .threshold = below(400)}, Direction::outbound);
    } else if (choice < 81) {
      if (!std::exchange(seat.has_key, true)) connection.enable_encryption(key_one, Direction::outbound);
    } else if (choice < 86) {
      connection.activate();
    } else if (choice < 90) {
      rig_.tick();
      if (below(2) == 0) {
        player.wire->accept(!(seat.refusing = !seat.refusing));
      } else {
        player.wire->inlet()->set_backlog((seat.backlogged = !seat.backlogged) ? 2U << 20U : 0U);
      }
      rig_.settle();
    } else if (choice < 95) {
      rig_.settle();
      player.say({some_packet(), some_packet()});
      rig_.settle();
    } else {
      end(player);
      seat = open();
    }
  }

  void flush(Player& player) {
    const std::size_t frames_before = player.wire->frames().size();
    const bool has_bytes = player.send("a") <= SendResult::congested;
    const bool accepted = player.connection.flush([=, this, &player](bool sent) {
      note(player, sent ? "flushed" : "not flushed");
      EXPECT_TRUE(!sent || !has_bytes || player.wire->frames().size() > frames_before);
      --callbacks_owed_;
    });
    callbacks_owed_ += accepted ? 1 : 0;
  }

  void end(Player& player) {
    const std::size_t how = below(9);
    if (how < 2) return player.connection.close({.detail = "kicked", .linger = how * 1s});
    if (how == 2) return player.connection.abort("dropped");
    rig_.tick();  // a sealed batch leaves at once inline, and only with the flush otherwise
    if (how == 3) player.wire->on_send([] { throw std::runtime_error{"no route"}; });
    if (how == 4) player.wire->on_send([] { throw Fault{Cause::too_large, "too long"}; });
    if (how == 5) player.wire->inlet()->closed();
    if (how <= 5) {
      flush(player);
    } else {
      player.say({some_packet()});
      if (how == 6) player.wire->feed("broken");
      player.wire->hang_up(how == 7 ? "reset" : "");
    }
    rig_.settle();
    player.connection.abort("still there");
  }

  /// Whatever is stuck is ended on the stepped clock first, since a shutdown would wait for it in real time.
  void shut_down() {
    rig_.tick();
    rig_.clock.advance(rig_.config.limits.close_timeout);
    rig_.settle();
    for (const Player* player : everyone_) player->wire->inlet()->set_backlog(0);
    rig_.settle();
    for (const Seat& seat : playing_) {
      flush(*seat.player);
      if (seat.refusing) seat.player->connection.abort("stuck");
    }
    const std::size_t how = below(3);
    if (how == 0) return rig_.destroy_runtime();
    if (how == 1) {
      EXPECT_TRUE(rig_.runtime().shutdown(30s).complete);
    } else {
      rig_.game().flush();
      std::thread{[&] { rig_.runtime().shutdown(30s); }}.join();
    }
    rig_.settle();
  }

  int callbacks_owed_ = 0;
  Outcomes outcomes_;
  Rig rig_;
  std::mt19937_64 random_;
  std::vector<Group> groups_;
  std::vector<Seat> playing_;
  std::vector<Player*> everyone_;
};

TEST(Equivalence, T2_InlineAndOffloadedGiveTheSameBytesAndEvents) {
  std::set<Cause> causes;
  for (unsigned seed = 1; seed <= 24; ++seed) {
    const Outcomes expected = Script{no_workers, seed}.play();
    causes.insert(expected.causes.begin(), expected.causes.end());
    for (const Mode mode : {workers, Mode{.polled = true}}) {
      SCOPED_TRACE("seed " + std::to_string(seed) + (mode.polled ? ", polled" : ""));
      const Outcomes actual = Script{mode, seed}.play();
      ASSERT_EQ(actual.results, expected.results);
      for (std::size_t index = 0; index < expected.wires.size(); ++index) {
        ASSERT_EQ(actual.events.at(index), expected.events[index]);
        ASSERT_EQ(actual.wires.at(index).frames, expected.wires[index].frames);
        ASSERT_EQ(actual.wires.at(index).reliabilities, expected.wires[index].reliabilities);
        ASSERT_EQ(actual.wires.at(index).barriers, expected.wires[index].barriers);
      }
    }
  }
  EXPECT_THAT(causes, ElementsAre(Cause::local_close, Cause::remote_close, Cause::shutdown, Cause::bad_header,
                                  Cause::too_large, Cause::close_timeout, Cause::transport_error));
}

}  // namespace
}  // namespace tickferry::test
