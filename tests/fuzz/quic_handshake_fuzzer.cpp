// A QUIC handshake in which one TLS message is meddled with before QUIC protects it, so that it reaches our
// records, ALPN and the check of the key. The input is a byte for the message and the way, two for a place in
// it, and the rest.
#include <memory>
#include <utility>

#include "frame_input.hpp"
#include "net/quic/credentials.hpp"
#include "net/quic/peer.hpp"

namespace tickferry::test {
namespace {

namespace q = detail::quic;
using namespace std::chrono_literals;
using detail::platform::SocketAddress;

struct Meddler {
  enum class Way : std::uint8_t { flip, replace_the_rest, replace_and_mend_the_length, add_a_datagram };
  static constexpr int messages = 7;  // two hellos, four more from the server, and the client's last

  std::unique_ptr<q::TlsSession> attach(std::unique_ptr<q::TlsSession> session) {
    SSL_set_msg_callback(session->ssl(), [](int writes, int /*version*/, int type, const void* bytes,
                                            std::size_t size, SSL* ssl, void* self) {
      if (writes == 0) return;
      const ByteView message{static_cast<const std::uint8_t*>(bytes), size};
      Bytes sent{message.begin(), message.end()};
      if (type == SSL3_RT_HANDSHAKE) static_cast<Meddler*>(self)->meddle(sent);
      static_cast<q::TlsSession*>(SSL_get_app_data(ssl))->take_message(type, sent);
    });
    SSL_set_msg_callback_arg(session->ssl(), this);
    return session;
  }

  void meddle(Bytes& message) {
    if (way == Way::add_a_datagram || turn-- != 0) return;
    const Bytes before = message;
    const std::size_t first =
        1 + ((place + message.size() - 1) % message.size());  // its type decides its level
    if (way == Way::flip) {
      for (std::size_t at = first; at < std::min(message.size(), first + rest.size()); ++at)
        message[at] ^= rest[at - first];
    } else {
      message.resize(first);
      message.insert(message.end(), rest.begin(), rest.end());
    }
    if (way == Way::replace_and_mend_the_length && message.size() >= 4) {
      message[2] = static_cast<std::uint8_t>((message.size() - 4) >> 8U);
      message[3] = static_cast<std::uint8_t>(message.size() - 4);
    }
    changed = message != before;
    spoiled = message.size() < before.size() || !std::equal(before.begin(), before.end(), message.begin());
  }

  int turn;
  Way way;
  std::size_t place;
  ByteView rest;
  bool changed = false;
  bool spoiled = false;  // and not only followed by more
};

struct End : q::Peer::Network {
  End(Side side, const q::Path& its_path) : path{its_path}, receiver{side, {1000, "the fuzzer's limit"}} {}

  void transmit(const q::Path& /*path*/, ByteView datagrams, std::size_t each) override {
    for (; !datagrams.empty(); datagrams = datagrams.subspan(sent.back().size())) {
      const ByteView one = datagrams.first(std::min(each, datagrams.size()));
      sent.emplace_back(one.begin(), one.end());
    }
  }
  void add_route(q::Route /*route*/) override {}
  void remove_route(q::Route /*route*/) override {}
  void begin(std::unique_ptr<q::TlsSession> tls, std::optional<q::Greeting> greeting, TimePoint now) {
    peer = std::make_unique<q::Peer>(*this, sender, receiver,
                                     q::Peer::Setup{std::move(tls), path, 30s, std::move(greeting)}, now);
  }

  q::Path path;
  q::Sender sender;
  q::Receiver receiver;
  std::unique_ptr<q::Peer> peer;
  std::vector<Bytes> sent;
};

void fuzz_handshake(Meddler meddler) {
  static const Identity identity = Identity::generate();
  // Not const, since OpenSSL calls it back.
  static q::ServerCredentials server_credentials{{.identity = identity}, {}};
  static q::ClientCredentials client_credentials;
  const SocketAddress here = SocketAddress::parse("127.0.0.1", 1);
  const SocketAddress there = SocketAddress::parse("127.0.0.1", 2);
  End client{Side::client, {here, there}};
  End server{Side::server, {there, here}};
  TimePoint now{1h};
  client.begin(meddler.attach(client_credentials.new_session({.key = identity.public_key()})), {}, now);
  client.peer->send(now);
  q::Greeting greeting{};
  require(!client.sent.empty(), "a client speaks first");
  require(ngtcp2_accept(&greeting.header, client.sent[0].data(), client.sent[0].size()) == 0,
          "with a first packet");
  greeting.first_id = greeting.header.dcid;
  server.begin(meddler.attach(server_credentials.new_session()), greeting, now);

  for (int round = 0; round < 8; ++round) {
    End& from = round % 2 == 0 ? client : server;
    End& to = round % 2 == 0 ? server : client;
    now += 10ms;
    for (const Bytes& datagram : std::exchange(from.sent, {})) {
      if (meddler.way == Meddler::Way::add_a_datagram && meddler.turn-- == 0) {
        Bytes forged = datagram;
        forged.resize(meddler.place % datagram.size());
        forged.insert(forged.end(), meddler.rest.begin(), meddler.rest.end());
        to.peer->receive(to.path, forged, now);
        meddler.changed = round < 2;  // before there are keys, a forgery may end a handshake
      }
      to.peer->receive(to.path, datagram, now);
    }
    to.peer->send(now);
  }
  require(!meddler.spoiled || !server.peer->is_established(), "a spoiled handshake lets nobody in");
  require(meddler.changed || client.peer->is_confirmed(), "any other is completed");
}

}  // namespace
}  // namespace tickferry::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using tickferry::test::Meddler;
  if (size < 3) return 0;
  tickferry::test::fuzz_handshake({data[0] % Meddler::messages,
                                   static_cast<Meddler::Way>(data[0] / Meddler::messages % 4),
                                   data[1] | (std::size_t{data[2]} << 8U),
                                   {data + 3, size - 3}});
  return 0;
}
