#pragma once
#include <memory>
#include <utility>
#include <vector>

#include "net/webrtc/dcsctp/association.hpp"
#include "webrtc/messages.hpp"

namespace tickferry::test::webrtc {

using detail::sctp::Delivery;

/// Two ends in simulated time, with nothing between them.
struct Associations {
  Associations() {
    exchange();
    client->send({1, 53, {0}}, Delivery::reliable);
    client->advance();
    const Bytes packet = client->output.take().at(0);
    header.assign(packet.begin(), packet.begin() + 12);
    next_tsn = detail::big_endian_at<std::uint32_t>(packet, 16) + 1;
    server->receive(packet);
    server->messages.clear();
  }

  void exchange() const {
    for (bool any = true; std::exchange(any, false);) {
      for (const Bytes& packet : client->output.take()) server->receive(packet), any = true;
      for (const Bytes& packet : server->output.take()) client->receive(packet), any = true;
    }
  }
  void pass(Duration time) const {
    exchange();
    server->now = client->now += time;
    client->advance(), server->advance();
    exchange();
  }
  /// As if from the client.
  void inject(const std::vector<Bytes>& chunks) const {
    Bytes packet = header;
    for (const Bytes& chunk : chunks) packet.insert(packet.end(), chunk.begin(), chunk.end());
    server->receive(packet);
  }

  std::unique_ptr<detail::sctp::Association> client = detail::sctp::Association::connect(5000, 1, {});
  std::unique_ptr<detail::sctp::Association> server = detail::sctp::Association::connect(5000, 2, {});
  Bytes header;
  std::uint32_t next_tsn = 0;
};

}  // namespace tickferry::test::webrtc
