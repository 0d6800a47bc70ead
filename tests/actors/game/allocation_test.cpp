// What the runtime allocates. A program of its own, because it replaces operator new.
#include <atomic>
#include <cstdlib>
#include <new>

#include "actors/actor_wire.hpp"
#include "tickferry/memory_transport.hpp"

namespace {

std::atomic<std::size_t> largest_allocation{0};
thread_local std::size_t allocations_here = 0;
thread_local bool out_of_memory_here = false;

void* allocate(std::size_t size) noexcept {
  if (out_of_memory_here) return nullptr;
  ++allocations_here;
  for (std::size_t seen = largest_allocation;
       seen < size && !largest_allocation.compare_exchange_weak(seen, size);) {
  }
  return std::malloc(size == 0 ? 1 : size);
}

}  // namespace

void* operator new(std::size_t size) {
  if (void* memory = allocate(size)) return memory;
  throw std::bad_alloc{};
}
void* operator new[](std::size_t size) { return operator new(size); }
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return allocate(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace tickferry::test {
namespace {

TICKFERRY_IN_EVERY_MODE(Allocation);

TEST_P(Allocation, C2_DecompressingAllocatesNoMoreThanMaxBatchAllows) {
  constexpr std::size_t cap = 8192;
  constexpr std::size_t length_prefix = 2;
  // A buffer grows by doubling, and holds the batch behind the header of its report.
  constexpr std::size_t grown_buffer = 2 * (cap + 64);
  config.limits.max_batch = cap;
  for (const Compression algorithm : {Compression::deflate, Compression::snappy, Compression::lz4}) {
    for (const std::size_t size : {cap, cap + 1, cap * 1000}) {
      SCOPED_TRACE(std::string{to_string(algorithm)} + " " + std::to_string(size));
      Player& player =
          open({.codec = {{.format = algorithm == Compression::lz4 ? Format::native : Format::bedrock,
                           .cipher = Cipher::none}}});
      player.compress({.algorithm = algorithm});
      player.connection.activate();
      std::string frame = player.remote.encode({std::string(size - length_prefix, 'z')});
      const std::size_t frame_size = frame.size();
      ASSERT_LT(frame_size, size / 10);

      largest_allocation = 0;
      player.wire->feed(std::move(frame));
      settle();
      EXPECT_LE(largest_allocation, std::max(frame_size, grown_buffer));
      EXPECT_THAT(player.packets, SizeIs(size == cap ? 1 : 0));
      if (size == cap) continue;
      EXPECT_THAT(player.closes, ClosedAs(Cause::too_large, "limits.max_batch = 8192"));
    }
  }
}

using GameThread = WorkersTest;

TEST_F(GameThread, AllocatesNothingForEachPacketOrBatch) {
  constexpr std::size_t count = 50;
  std::vector<Player*> players;
  while (players.size() < count) players.push_back(&join());
  std::size_t received = 0;
  game().on_packet([&](const Connection& /*from*/, Packet /*packet*/) { ++received; });
  const std::string packet(100, 'x');
  const Group everyone = game().make_group();
  for (const Player* player : players) everyone.add(player->connection);
  game().add_send_hook_for({'y'}, [](const Connection& /*to*/, PacketEvent& /*event*/) {});

  constexpr std::size_t ticks = 10;
  std::size_t in_last_tick = 0;
  for (std::size_t tick = 0; tick < ticks; ++tick) {
    for (Player* player : players) player->say({packet, packet});
    await_workers();
    const std::size_t before = allocations_here;
    game().drain(forever);
    for (const Player* player : players) {
      for (int sent = 0; sent < 10; ++sent) player->send(packet);
    }
    for (int sent = 0; sent < 10; ++sent) everyone.send(bytes_of(packet));
    game().flush();
    in_last_tick = allocations_here - before;
  }
  EXPECT_EQ(received, ticks * count * 2);
  EXPECT_LE(in_last_tick, 4U);  // the loop's message
  settle();
  for (Player* player : players) EXPECT_TRUE(player->heard() == Texts(ticks * 20, packet));
}

using TrackedPackets = ActorWorkersTest;

TEST_F(TrackedPackets, AllocateNothingOnTheGameThread) {
  constexpr std::uint64_t each_tick = 50;
  const Player& player = join_actor();
  std::uint64_t verdicts = 0;
  game().on_receipt([&](const Connection& /*to*/, std::uint64_t /*tag*/, bool /*arrived*/) { ++verdicts; });
  std::size_t in_last_tick = 0;
  for (std::uint64_t sent = 0; sent < 10 * each_tick; sent += each_tick) {
    const std::size_t before = allocations_here;
    game().drain(forever);
    for (std::uint64_t tag = 0; tag < each_tick; ++tag)
      player.connection.send_tracked(tag, bytes_of(kilobyte));
    game().flush();
    in_last_tick = allocations_here - before;
    for (std::uint64_t number = 1; number <= each_tick; ++number)
      inlet_of(player).give_receipt(sent + number, true);
    await_workers();
  }
  EXPECT_EQ(verdicts, 9 * each_tick);
  EXPECT_LE(in_last_tick, 4U);  // the loop's message
}

// The rig's clean-up needs a sound runtime, which nothing promises after this.
TEST(OutOfMemory, IsTheOneExceptionThatLeavesADrain) {
  const Runtime runtime{Config{.network = {.async = false}}};
  Endpoint& game = runtime.endpoint();
  auto [near, far] = make_memory_pair();
  game.open(std::move(near));
  game.open(std::move(far)).send(bytes_of("needs a buffer"));
  game.on_packet([](const Connection& /*from*/, Packet /*packet*/) {});
  game.flush();
  bool escaped = false;
  out_of_memory_here = true;
  try {
    game.drain();
  } catch (const std::bad_alloc&) {
    escaped = true;
  }
  out_of_memory_here = false;
  EXPECT_TRUE(escaped);
}

}  // namespace
}  // namespace tickferry::test
