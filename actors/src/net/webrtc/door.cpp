#include "net/webrtc/door.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "net/token/json.hpp"
#include "net/udp.hpp"
#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail::webrtc {
namespace {

struct Ports {
  std::shared_ptr<platform::UdpSocket> udp;
  platform::Descriptor tcp;
};

/// The same number for both. One that was picked for UDP may be taken for TCP.
Ports take_ports(const ListenRequest& request) {
  const Address& wanted = request.url.address;
  for (int tries = wanted.port == 0 ? 16 : 1;;) {
    Ports ports{listen_for_datagrams(wanted, request.hosts), platform::Descriptor{}};
    try {
      const bool is_ipv6 = ports.udp->address().is_ipv6();
      ports.tcp =
          platform::listen_on(!is_ipv6 && ports.udp->address().is_any() ? "0.0.0.0" : request.hosts.front(),
                              platform::local_port(ports.udp->get()));
      return ports;
    } catch (const std::runtime_error& error) {
      if (--tries == 0)
        throw std::runtime_error{fmt::format("cannot listen on {} for TCP: {}", wanted.text(), error.what())};
    }
  }
}

}  // namespace

Door::Door(const ListenRequest& request, const TransportDriver::Logger& log)
    : log_{log},
      name_{fmt::format("a {}:// listener", request.url.scheme->name)},
      queue_{request.queue},
      settings_{std::make_shared<PeerSettings>(request)},
      origins_{origins_in(request.options.origins)},
      advertised_{advertised_in(request.options.advertise)},
      most_for_machine_{request.limits.max_strangers_per_address},
      tokens_{TokenGate::of(request)} {
  Ports ports = take_ports(request);
  port_ = platform::local_port(ports.tcp.get());
  if (settings_->dialect == Dialect::nethernet)
    identities_ = OfferGate::of(request, settings_->dtls->fingerprint, log);
  hub_ = std::make_shared<Hub>(std::move(ports.udp), request.limits);
  signalling_ =
      Signalling::serve(std::move(ports.tcp), request, log,
                        [this](const Request& asked, Respond respond) { route(asked, std::move(respond)); });
  try {
    hub_->start(*this);
    signalling_->start();
  } catch (...) {
    stop();  // to destroy a thread would end the process
    throw;
  }
}

void Door::stop() {
  hub_->stop();
  signalling_->stop();
  identities_.reset();
  hub_->clear();
}

void Door::set_status(std::string_view text) {
  if (text.size() > 4096 || !token::parse_object(text))
    throw std::invalid_argument{
        "the status of nethernet:// is a JSON object in UTF-8, of at most 4,096 bytes"};
  const std::lock_guard lock{mutex_};
  status_ = text;
}

void Door::route(const Request& request, Respond respond) {
  if (!allows_origin(request))
    return respond(refuse(403, "the page's origin is not among the listener's origins"));
  identities_ ? route_bedrock(request, respond) : route_page(request, std::move(respond));
}

// Only a browser names an origin, and only a browser can be kept from lying about it.
bool Door::allows_origin(const Request& request) {
  const std::string& origin = request.origin;
  if (origin.empty() || has_origin(origins_, origin) || origin == "https://" + request.host ||
      origin == "http://" + request.host)
    return true;
  if (!identities_ && !std::exchange(told_of_origin_, true)) {  // a browser tells its page nothing
    log_(LogLevel::warning,
         fmt::format("{} has refused a page of {}, which its `origins` do not name; it says so only once",
                     name_, printable(origin, 128)));
  }
  return false;
}

void Door::route_page(const Request& request, Respond respond) {
  const Respond with_cors = [origin = request.origin, next = std::move(respond)](Response response) {
    if (!origin.empty()) response.headers.emplace_back("Access-Control-Allow-Origin", origin);
    response.headers.emplace_back("Vary", "Origin");
    next(response);
  };
  if (request.path != "/offer") return with_cors({404, "send an offer by POST /offer\n"});
  if (request.method == "POST") return take_offer(request, with_cors);
  if (request.method != "OPTIONS")
    return with_cors(
        {.status = 405, .body = "send an offer by POST\n", .headers = {{"Allow", "POST, OPTIONS"}}});
  with_cors({.headers = {{"Access-Control-Allow-Methods", "POST"},
                         {"Access-Control-Allow-Headers", "Authorization, Content-Type"},
                         {"Access-Control-Max-Age", "600"}}});
}

void Door::route_bedrock(const Request& request, const Respond& respond) {
  constexpr std::string_view join = "/v1/join/";
  if (request.method == "POST" && request.path.starts_with(join) && request.path != join)
    return take_offer(request, respond);
  if (request.method != "GET" || (request.path != join && request.path + '/' != join))
    return respond({404, "this port has GET /v1/join and POST /v1/join/ID\n"});
  std::unique_lock lock{mutex_};
  const Response status{200, status_, "application/json"};
  lock.unlock();
  respond(status);
}

// The cheapest checks come first, and nothing is kept for an offer until it has passed them all.
void Door::take_offer(const Request& request, const Respond& respond) {
  if (!queue_->is_accepting()) return respond(refuse(503, "it is not accepting players"));
  if (!queue_->has_room_for(request.peer_address))
    return respond(refuse(503, "too many players are waiting"));
  Offer offer;
  try {
    offer = Offer::parse(request.body);
  } catch (const std::invalid_argument& error) {
    return respond(refuse(400, error.what()));
  }
  Credentials credentials{request.peer_address};
  if (tokens_) {
    TokenGate::Verdict verdict = tokens_->look_at(request.token, std::chrono::system_clock::now());
    if (!verdict.claims) {
      Response refusal = refuse(401, verdict.refusal);
      refusal.headers.emplace_back("WWW-Authenticate", "Bearer");
      return respond(refusal);
    }
    credentials.claims = std::move(verdict.claims);
  }
  if (!identities_) {
    return respond(
        answer(offer, std::move(credentials), candidates_for(request),
               settings_->dialect == Dialect::raw ? "tickferry-format:raw" : "tickferry-format:native"));
  }

  OfferGate::Offer shown{std::exchange(offer.identity, {}), offer.fingerprints, request.peer_address};
  // It is moved all the way, since the stream in `respond` must end on this thread.
  auto conclude = [this, offer, address = request.peer_address, candidates = candidates_for(request),
                   reply = respond](const OfferGate::Verdict& verdict) {
    reply(verdict.identity ? answer(offer, {address, nullptr, verdict.identity}, candidates,
                                    "identity:" + verdict.own_identity)
                           : refuse_identity(verdict));
  };
  identities_->check(std::move(shown),
                     [this, held = std::move(conclude)](OfferGate::Verdict verdict) mutable {
                       postpone([rest = std::move(held), given = std::move(verdict)] { rest(given); });
                     });
}

// The address that a peer has called reaches us from where it is, also through NAT. A name is not looked up.
std::vector<Address> Door::candidates_for(const Request& request) const {
  std::vector<Address> candidates = advertised_;
  try {
    if (candidates.empty())
      candidates = advertised_in(request.host.substr(0, request.host.find_first_of(" \t")));
  } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): it has called a name
  }
  if (advertised_.empty() && !candidates.empty() && candidates[0].port != 0 && candidates[0].port != port_)
    candidates.push_back({candidates[0].host, port_});  // it may have come through a proxy for HTTP alone
  if (const auto own = parse_address(request.own_address); own && candidates.empty())
    candidates.push_back({own->host.substr(0, own->host.find('%')), port_});
  for (Address& candidate : candidates) candidate.port = candidate.port != 0 ? candidate.port : port_;
  return candidates;
}

Door::Response Door::answer(const Offer& offer, Credentials credentials, std::vector<Address> candidates,
                            std::string attribute) {
  const std::string machine = machine_of(credentials.address);
  if (!make_place(machine)) return refuse(503, "too many peers are connecting");
  const auto link = std::make_shared<Link>(hub_, settings_, offer, std::move(credentials));
  {
    const std::lock_guard lock{mutex_};
    half_open_.add(link, machine);
  }
  hub_->add(link);
  const Answer made{link->ice_name, link->ice_password, settings_->dtls->fingerprint, std::move(candidates),
                    std::move(attribute)};
  return {200, made.text(offer), "application/sdp"};
}

bool Door::make_place(const std::string& machine) {
  std::unique_lock lock{mutex_};
  const std::size_t held = half_open_.count(machine);
  if (most_for_machine_ == 0 || held < most_for_machine_) {
    if (half_open_.size() < most_half_open) return true;
    if (held == 0 && !half_open_.can_give_way(held)) return false;
  }
  const std::shared_ptr<Link> displaced = half_open_.give_way();
  lock.unlock();
  displaced->fail({Cause::too_many_connections, "it has given way to a newer one"});
  return true;
}

Door::Response Door::refuse(unsigned status, const std::string& why) {
  queue_->count_refusal();
  log_(LogLevel::debug, fmt::format("{} has refused an offer: {}", name_, why));
  return {status, why + '\n'};
}

// Bedrock shows its player no reason, and the game never hears of the offer.
Door::Response Door::refuse_identity(const OfferGate::Verdict& verdict) {
  if (const TimePoint now = read_clock(nullptr); now >= next_warning_) {
    next_warning_ = now + std::chrono::minutes{1};
    log_(LogLevel::warning, fmt::format("{} has refused a player: {}; it says so at most once a minute",
                                        name_, verdict.refusal));
  }
  return refuse(verdict.try_later ? 503 : 403, verdict.refusal);
}

// Its datagrams need not come from where its offer did.
void Door::greet(Link& link) {
  const std::string address = link.address();
  if (machine_of(address) == machine_of(link.credentials.address) || queue_->admits(address))
    return link.begin();
  link.fail({Cause::too_many_connections, "its address is not admitted"});
}

// A token is used up only now, so that it still serves another transport if UDP does not get through.
void Door::settle(const std::shared_ptr<Link>& link, const std::optional<CloseReason>& failure) {
  {
    const std::lock_guard lock{mutex_};
    half_open_.remove(link);
  }
  const std::string address = link->address();
  std::optional<CloseReason> refusal = failure;
  if (!refusal && tokens_ && queue_->is_accepting() && queue_->has_room_for(address)) {
    if (std::string why = tokens_->use_up(*link->credentials.claims, std::chrono::system_clock::now());
        !why.empty())
      refusal = {Cause::bad_token, std::move(why)};
  } else if (!refusal && tokens_) {
    refusal = {queue_->is_accepting() ? Cause::too_many_connections : Cause::shutdown};
  }
  if (!refusal) return static_cast<void>(queue_->offer(make_transport(link, address)));
  queue_->count_refusal();
  log_(LogLevel::info,
       fmt::format("{} has dropped a peer that was connecting: {}{}{}", name_, to_string(refusal->cause),
                   refusal->detail.empty() ? "" : ": ", refusal->detail));
  link->close(*refusal, true);
}

}  // namespace tickferry::detail::webrtc
