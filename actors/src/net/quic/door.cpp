#include "net/quic/door.hpp"

#include <ngtcp2/ngtcp2_crypto.h>

#include <utility>

#include "net/quic/transport.hpp"
#include "net/udp.hpp"
#include "tickferry/detail/address.hpp"

namespace tickferry::detail::quic {
namespace {

ngtcp2_tstamp stamp_of(TimePoint time) noexcept {
  return static_cast<ngtcp2_tstamp>(time.time_since_epoch().count());
}

// Frames come with a token, before it is checked. Until then, the window bounds them.
LinkSettings settings_of(const ListenRequest& request) {
  const ListenOptions& options = request.options;
  LinkSettings settings{options.format.value_or(Format::native), request.limits, options.timeout,
                        options.simulate};
  if (!options.token_key_file.empty()) settings.max_stranger_frame = settings.max_frame;
  return settings;
}

void send_if_written(const UdpSocket& socket, const Path& path, const std::uint8_t* packet,
                     ngtcp2_ssize size) {
  if (size > 0) socket.send(path, {packet, static_cast<std::size_t>(size)}, packet_size);
}

}  // namespace

/// A server's link. It uses its door only in the turns of the hub's worker, until it has been offered or
/// refused.
class Door::Caller final : public Link {
 public:
  Caller(Door& door, const Path& path, Greeting greeting, TimePoint now)
      : Link{door.hub_, Side::server, door.settings_, door.callers_++},
        waiting_{std::make_unique<Waiting>(door, path, std::move(greeting), now + door.settings_.timeout)} {}

 private:
  struct Waiting {
    Waiting(Door& its_door, const Path& its_path, Greeting first, TimePoint until)
        : door{its_door},
          path{its_path},
          verified{!first.retry_token.empty()},
          greeting{std::move(first)},
          deadline{until} {}

    Door& door;
    Path path;
    bool verified;
    Greeting greeting;
    bool has_begun = false;
    TimePoint deadline;
  };

  std::optional<Start> next_start(TimePoint /*now*/) override {
    if (!waiting_ || std::exchange(waiting_->has_begun, true)) return std::nullopt;
    const Door& door = waiting_->door;
    return Start{{door.credentials_.new_session(), waiting_->path, settings_.timeout, waiting_->greeting},
                 door.socket_};
  }

  TimePoint follow(const News& news, TimePoint now) override {
    if (!waiting_) return never;
    Door& door = waiting_->door;
    const bool is_late = now >= waiting_->deadline;
    const bool is_ready = news.established && (!door.gate_ || news.token || is_late);
    if (!is_ready && !is_late && !news.ended) return waiting_->deadline;
    const std::unique_ptr<Waiting> waited = std::move(waiting_);
    door.leave_place(shared_from_this(), waited->verified);
    if (news.needs_retry) door.ask_for_proof(waited->path, waited->greeting.header, now);
    is_ready ? enter(door, waited->path.remote.text(), news.token.value_or(""))
             : refuse({Cause::handshake_timeout}, {});
    return never;
  }

  // A listener that is full or not accepting uses up no token.
  void enter(Door& door, const std::string& address, std::string_view token) {
    AcceptQueue& queue = *door.queue_;
    TokenGate::Verdict verdict;
    if (door.gate_ && queue.is_accepting() && queue.has_room_for(address))
      verdict = door.gate_->check(token, std::chrono::system_clock::now());
    if (!door.gate_ || verdict.claims) {
      queue.offer(make_transport(std::make_shared<Seat>(shared_from_this()), address, verdict.claims));
      return;
    }
    queue.count_refusal();
    if (verdict.refusal.empty()) {
      const Cause cause = queue.is_accepting() ? Cause::too_many_connections : Cause::shutdown;
      return refuse({cause}, {refused_code, std::string{to_string(cause)}});
    }
    door.log_(LogLevel::info, "a quic:// listener has refused a peer: " + verdict.refusal);
    refuse({Cause::bad_token}, {refused_token_code, verdict.refusal});
  }

  std::unique_ptr<Waiting> waiting_;
};

Door::Door(const ListenRequest& request, const TransportDriver::Logger& log)
    : log_{log},
      queue_{request.queue},
      gate_{TokenGate::of(request)},
      settings_{settings_of(request)},
      credentials_{request.options, log},
      socket_{listen_for_datagrams(request.url.address, request.hosts)},
      hub_{std::make_shared<Hub>(request.limits.total_receive_bytes)} {
  fill_randomly(retry_secret_.data(), retry_secret_.size());
  hub_->watch(socket_);
  hub_->start([this](const UdpSocket::Incoming& datagram, TimePoint now) { greet(datagram, now); });
}

// Each answer here is shorter than the packet that it answers, so none is of use to a forger.
void Door::greet(const UdpSocket::Incoming& datagram, TimePoint now) {
  const Path& path = datagram.path;
  Greeting greeting{};
  ngtcp2_pkt_hd& header = greeting.header;
  if (datagram.size < NGTCP2_MAX_UDP_PAYLOAD_SIZE) return;
  if (ngtcp2_accept(&header, datagram.bytes.data(), datagram.size) != 0 ||
      header.version != NGTCP2_PROTO_VER_V1)
    return offer_versions(datagram);

  greeting.first_id = header.dcid;
  const bool verified = header.tokenlen != 0 && header.token[0] == NGTCP2_CRYPTO_TOKEN_MAGIC_RETRY2;
  if (verified) {
    const ngtcp2_addr from = view_of(path).remote;
    if (ngtcp2_crypto_verify_retry_token2(
            &greeting.first_id, header.token, header.tokenlen, retry_secret_.data(), retry_secret_.size(),
            header.version, from.addr, from.addrlen, &header.dcid, 30 * NGTCP2_SECONDS, stamp_of(now)) != 0) {
      return turn_away(path, header, NGTCP2_INVALID_TOKEN, "the proof of its address is not good");
    }
    greeting.retry_token.assign(header.token, header.token + header.tokenlen);
  } else if (unverified_ >= most_unverified || header.dcid.datalen < NGTCP2_MIN_INITIAL_DCIDLEN) {
    return ask_for_proof(path, header, now);
  }

  const std::string address = path.remote.text();
  const char* const refusal = !queue_->is_accepting()          ? "it is not accepting"
                              : !queue_->admits(address)       ? "this address is not admitted"
                              : !queue_->has_room_for(address) ? "too_many_connections"
                                                               : nullptr;
  if (refusal != nullptr) {
    queue_->count_refusal();
    return turn_away(path, header, NGTCP2_CONNECTION_REFUSED, refusal);
  }
  std::string first_id{text_of({header.dcid.data, header.dcid.datalen})};
  const auto link = std::make_shared<Caller>(*this, path, std::move(greeting), now);
  if (!take_place(link, address)) return;  // the client sends again
  if (!verified) ++unverified_;
  hub_->add(link, std::move(first_id));
  link->receive(datagram, now);
}

bool Door::take_place(const std::shared_ptr<Link>& link, const std::string& address) {
  const std::string machine = machine_of(address);
  std::shared_ptr<Link> displaced;
  {
    const std::lock_guard lock{mutex_};
    if (half_open_.size() >= most_half_open) {
      if (!half_open_.can_give_way(half_open_.count(machine))) return false;
      displaced = half_open_.give_way();
    }
    half_open_.add(link, machine);
  }
  if (displaced) displaced->refuse({Cause::too_many_connections}, {refused_code, "too_many_connections"});
  return true;
}

void Door::leave_place(const std::shared_ptr<Link>& link, bool verified) {
  if (!verified) --unverified_;
  const std::lock_guard lock{mutex_};
  half_open_.remove(link);
}

void Door::offer_versions(const UdpSocket::Incoming& datagram) const {
  ngtcp2_version_cid ids{};
  const int error = ngtcp2_pkt_decode_version_cid(&ids, datagram.bytes.data(), datagram.size, sizeof(Route));
  const std::uint32_t own = NGTCP2_PROTO_VER_V1;
  if ((error != 0 && error != NGTCP2_ERR_VERSION_NEGOTIATION) || ids.version == 0 || ids.version == own)
    return;
  std::array<std::uint8_t, packet_size> packet{};
  send_if_written(*socket_, datagram.path, packet.data(),
                  ngtcp2_pkt_write_version_negotiation(packet.data(), packet.size(), 0, ids.scid, ids.scidlen,
                                                       ids.dcid, ids.dcidlen, &own, 1));
}

void Door::ask_for_proof(const Path& path, const ngtcp2_pkt_hd& header, TimePoint now) const {
  const ngtcp2_cid next_id = random_id();
  const ngtcp2_addr from = view_of(path).remote;
  std::array<std::uint8_t, NGTCP2_CRYPTO_MAX_RETRY_TOKENLEN2> token{};
  const ngtcp2_ssize size = ngtcp2_crypto_generate_retry_token2(
      token.data(), retry_secret_.data(), retry_secret_.size(), header.version, from.addr, from.addrlen,
      &next_id, &header.dcid, stamp_of(now));
  if (size <= 0) return;
  std::array<std::uint8_t, packet_size> packet{};
  send_if_written(
      *socket_, path, packet.data(),
      ngtcp2_crypto_write_retry(packet.data(), packet.size(), header.version, &header.scid, &next_id,
                                &header.dcid, token.data(), static_cast<std::size_t>(size)));
}

void Door::turn_away(const Path& path, const ngtcp2_pkt_hd& header, std::uint64_t code,
                     std::string_view why) const {
  std::array<std::uint8_t, packet_size> packet{};
  send_if_written(
      *socket_, path, packet.data(),
      ngtcp2_crypto_write_connection_close(packet.data(), packet.size(), header.version, &header.scid,
                                           &header.dcid, code, bytes_of(why).data(), why.size()));
}

}  // namespace tickferry::detail::quic
