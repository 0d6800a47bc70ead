#include <tickferry/runtime.hpp>
#include <tickferry/splice.hpp>

#include "host/network_peer.hpp"

using namespace stand_in;

class FerryPlugin final : public Plugin {
 public:
  FerryPlugin() {
    constexpr tickferry::PacketType text = 9;
    game_.add_receive_hook_for({text}, [](const tickferry::Connection&, tickferry::PacketEvent& event) {
      if (tickferry::text_of(event.bytes()).ends_with("spam")) event.cancel();
    });
  }

  void on_new_connection(NetworkConnection& connection) override {
    splice_.replace(connection.peer, connection.batched_peer, {.in_place_of = connection.compressed_peer});
  }
  void before_tick() override { game_.drain(); }
  void after_tick() override { game_.flush(); }
  bool let_go_of(NetworkConnection& connection) override {
    return splice_.remove(connection.peer, connection.batched_peer);
  }

 private:
  tickferry::Runtime runtime_;
  tickferry::Endpoint& game_ = runtime_.endpoint();
  tickferry::Splice<NetworkPeer, BatchedNetworkPeer> splice_{game_};
};

extern "C" [[gnu::visibility("default")]] Plugin* plugin_create() { return new FerryPlugin; }
