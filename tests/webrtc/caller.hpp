#pragma once
// A WebRTC client of the tests' own. It shares DTLS and SCTP with the listener; tests/browser has real peers.
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "actors/http/client.hpp"
#include "net/webrtc/dcsctp/association.hpp"
#include "net/webrtc/dtls.hpp"
#include "net/webrtc/stun.hpp"
#include "webrtc/associations.hpp"

namespace tickferry::test::webrtc {

using detail::platform::SocketAddress;
using detail::platform::UdpSocket;

/// What follows `start` on its line.
inline std::string value_in(const std::string& text, const std::string& start) {
  const std::size_t at = text.find(start);
  if (at == std::string::npos) return {};
  return text.substr(at + start.size(), text.find('\r', at) - at - start.size());
}

class Caller {
 public:
  struct Options {
    std::vector<std::string> labels{"farewell", "unreliable", "reliable"};
    std::string path = "/offer";
    std::string headers = own_host;
    std::string setup = "actpass";
    std::string attributes = "a=max-message-size:262144\r\n";
    std::string host = "127.0.0.1";  // for UDP
    bool wrong_fingerprint = false;
    double loss = 0;  // each way
    std::uint32_t seed = 1;
  };

  Caller(std::uint16_t port, Options its_options) : options{std::move(its_options)}, random_{options.seed} {
    std::string digest = certificate()->fingerprint.digest;
    if (options.wrong_fingerprint) digest[0] = digest[0] == '0' ? '1' : '0';
    answer = Client{port, post(options.path, offer_text(digest, options.setup, options.attributes),
                               options.headers)}
                 .answer();
    path_.remote = SocketAddress::parse(options.host, port);
    move();
  }

  /// Goes on from a new port, as a phone may.
  void move() {
    path_.local = SocketAddress::parse(options.host, 0);
    socket = std::make_shared<UdpSocket>(path_.local, false);
    is_checked = false;
  }

  [[nodiscard]] Bytes check(const std::string& password) const {
    detail::webrtc::StunWriter writer{1, bytes_of("transaction1")};
    writer.add(0x0006, bytes_of(value_in(answer.body, "a=ice-ufrag:") + ":peer"));
    writer.add(0x0025, {});
    return writer.finish(password);
  }
  void send_datagram(ByteView datagram) {
    if (!is_lost()) socket->send(path_, datagram, datagram.size());
  }

  /// Does all that is due, without waiting.
  void tick() {
    if (answer.status != 200 || failure) return;
    try {
      work(detail::read_clock(nullptr));
    } catch (const Fault& fault) {
      failure = fault.what();
    }
  }

  void send(const std::string& label, ByteView message, Delivery delivery = Delivery::reliable) {
    association->now = detail::read_clock(nullptr);
    association->send({stream_of(label), 53, {message.begin(), message.end()}}, delivery);
  }
  void say(const std::string& text) { send("reliable", bytes_of(text)); }
  void close(const std::string& label) {
    const std::uint16_t stream = stream_of(label);
    association->reset({&stream, 1});
  }
  [[nodiscard]] bool is_open() const { return acknowledged.size() == options.labels.size(); }
  [[nodiscard]] bool is_over() const { return dtls && dtls->is_closed_by_peer(); }
  [[nodiscard]] std::uint16_t stream_of(const std::string& label) const {
    return static_cast<std::uint16_t>(
        (2 * (std::find(options.labels.begin(), options.labels.end(), label) - options.labels.begin())) + 1);
  }

  Options options;
  Answer answer;
  std::shared_ptr<UdpSocket> socket;
  bool is_checked = false;
  std::size_t datagrams = 0;  // received
  std::unique_ptr<detail::webrtc::Dtls> dtls;
  std::unique_ptr<detail::sctp::Association> association;
  std::vector<std::string> acknowledged;
  std::vector<std::string> closed;
  std::map<std::string, std::vector<std::string>> received;
  std::optional<std::string> failure;

 private:
  static const std::shared_ptr<const detail::webrtc::DtlsContext>& certificate() {
    static const auto made = std::make_shared<const detail::webrtc::DtlsContext>();
    return made;
  }
  bool is_lost() { return static_cast<double>(random_() % 1000) < 1000 * options.loss; }

  void work(TimePoint now) {
    if (!is_checked && now >= next_check_) {
      send_datagram(check(value_in(answer.body, "a=ice-pwd:")));
      next_check_ = now + std::chrono::milliseconds{100};
    }
    if (association) association->now = now;
    thread_local std::array<UdpSocket::Incoming, UdpSocket::most_at_once> come;
    while (const std::size_t count = socket->receive(come)) {
      for (const auto& each : std::span{come}.first(count)) {
        if (!is_lost()) take({each.bytes.data(), each.size}, now);
      }
    }
    if (!dtls || is_over()) return;
    dtls->advance();
    if (association) {
      association->advance();
      for (const Bytes& packet : association->output.take()) dtls->send(packet);
    }
    const detail::webrtc::Datagrams output = std::exchange(dtls->output, {});
    ByteView rest = output.bytes.view();
    for (const std::size_t size : output.sizes)
      send_datagram(std::exchange(rest, rest.subspan(size)).first(size));
  }

  void take(ByteView datagram, TimePoint now) {
    ++datagrams;
    if (!dtls) {
      dtls = std::make_unique<detail::webrtc::Dtls>(
          certificate(), value_in(answer.body, "a=setup:") == "active" ? Side::server : Side::client,
          std::vector<detail::Fingerprint>{{"sha-256", value_in(answer.body, "a=fingerprint:sha-256 ")}});
    }
    if (datagram[0] < 4) {
      is_checked = true;
      return;
    }
    const std::vector<Bytes> records = dtls->receive(datagram);
    if (dtls->is_established() && !association) {
      association = detail::sctp::Association::connect(5000, options.seed, now);
      for (const std::string& label : options.labels)
        association->send({stream_of(label), 50, open_request(label)}, Delivery::reliable);
    }
    for (const Bytes& record : records) association->receive(record);
    if (!association) return;
    for (const auto& message : std::exchange(association->messages, {})) {
      const std::string& label = options.labels.at(message.stream / 2U);
      message.protocol == 50 ? acknowledged.emplace_back(label)
                             : received[label].emplace_back(text_of(message.payload));
    }
    for (const std::uint16_t stream : std::exchange(association->closed_by_peer, {})) {
      closed.push_back(options.labels.at(stream / 2U));
      association->reset({&stream, 1});
    }
  }

  std::minstd_rand random_;
  detail::platform::Path path_;
  TimePoint next_check_{};
};

}  // namespace tickferry::test::webrtc
