// tickferry::raknet, as released in 0.1.
#include <tickferry/raknet.hpp>

#include "check_0_1.hpp"

using namespace std::chrono_literals;
using namespace tickferry;

int main() {
  const RakNetOptions options{.max_connections = 4,
                              .accept_queue = 4,
                              .protocol = 11,
                              .max_frame = 1 << 20,
                              .early_frames = 16,
                              .early_bytes = 1 << 20,
                              .window_bytes = 1 << 20,
                              .timeout = 10s,
                              .drain_timeout = 100ms};
  RakNetHost host = RakNetHost::listen("127.0.0.1", 0, options);
  host = RakNetHost::listen("127.0.0.1", 0);
  host.set_ping_reply("MCPE;name;776;1.21.60;");
  CHECK(host.port() != 0 && host.accept() == nullptr);
}
