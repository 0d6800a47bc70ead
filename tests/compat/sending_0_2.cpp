// What 0.2.0 adds for sending: groups, hooks for some types, and the compression cache.
#include "check_0_1.hpp"
#include "tickferry/group.hpp"
#include "tickferry/memory_transport.hpp"
#include "tickferry/runtime.hpp"

int main() {
  using namespace tickferry;
  const Config config = Config::parse("network = { async = false, compression_cache = '1 MiB' }");
  CHECK(config.network.compression_cache == Limits::MiB);
  Runtime runtime{config};
  Endpoint& game = runtime.endpoint();
  auto [near, far] = make_memory_pair();
  const Connection server = game.open(std::move(near));
  const Connection client = game.open(std::move(far), {.side = Side::client});
  for (const Connection& end : {server, client}) end.enable_compression();

  std::string hooked;
  const Hook note = [&](const Connection& /*other*/, PacketEvent& event) {
    hooked += text_of(event.bytes());
  };
  const Owner plugin{game.site()};
  const std::vector<PacketType> types{'b'};
  game.add_send_hook_for({'a'}, note);
  game.add_receive_hook_for(types, note, &plugin);
  std::size_t received = 0;
  game.on_packet([&](const Connection& /*from*/, Packet /*packet*/) { ++received; });

  Group zone;
  zone = game.make_group();
  CHECK(zone.add(server) && zone.size() == 1);
  const std::string chunk(5000, 'c');
  CHECK(zone.send(bytes_of("a")) == 1 && zone.send(bytes_of("b"), {.compressible = false}) == 1);
  CHECK(zone.send(bytes_of(chunk)) == 1 && zone.send(bytes_of(chunk)) == 1);
  CHECK(zone.remove(server));
  game.flush();
  CHECK(compat::until([&] { return game.drain(), received == 4; }));
  CHECK(hooked == "ab");

  const CacheSnapshot cache = runtime.snapshot().sites.at(0).compression_cache;
  CHECK(cache.hits == 1 && cache.misses == 1 && cache.hit_rate == 0.5 && cache.bytes != 0);
  CHECK(LoopSnapshot{}.compression_cache.hits == 0);
}
