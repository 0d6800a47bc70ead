#include "net/listeners.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "net/token/characters.hpp"
#include "net/token/gate.hpp"
#include "tickferry/detail/utf8.hpp"
#include "tickferry/memory_transport.hpp"

namespace tickferry::detail {
namespace {

/// Fills in the format, and returns the codec. Afterwards, opening a connection with these cannot fail.
template <class Options>
CodecOptions settle(const Url& url, Options& options, const Protection& protection, const Config& config) {
  const Scheme& scheme = *url.scheme;
  if (Component::find(scheme.component) == nullptr) {
    throw std::invalid_argument{fmt::format(
        "{}:// needs the component tickferry::{}, which was not built, or which this program does not link",
        scheme.name, scheme.component)};
  }
  if (const auto problem = protection.problem(scheme, config))
    throw std::invalid_argument{problem->key == "url" ? problem->message
                                                      : problem->key + ": " + problem->message};
  if (!options.pool.empty() && options.pool != "default" && !config.pools.contains(options.pool))
    throw std::invalid_argument{"there is no pool named " + printable(options.pool, 64) +
                                " in the configuration"};
  if (const Duration timeout = options.timeout.value_or(usual_timeout);
      timeout < std::chrono::milliseconds{1} || timeout > std::chrono::hours{1})
    throw std::invalid_argument{"timeout must be from 1 ms to 1 h"};
  const CodecOptions codec = protection.codec(scheme, config);
  options.format = codec.format;
  return codec;
}

void require_signing_key(const std::optional<Identity>& identity, const Scheme& scheme) {
  if (!identity || IdentityAccess::signing_key(*identity)) return;
  throw std::invalid_argument{fmt::format(
      "this identity is of version 1, which cannot serve {}://; make a new one with `tickferry keygen FILE`, "
      "and give its public key to the clients, since the old one will not match",
      scheme.name)};
}

bool is_in_use(const LinkSimulation& link) {
  return link.loss != 0 || link.rate != 0 ||
         link.delay + link.jitter + link.new_address_every != Duration::zero();
}

std::string with_slashes_merged(std::string_view text) {
  std::string merged{text};
  const auto both_slashes = [](char first, char second) { return first == '/' && second == '/'; };
  merged.erase(std::unique(merged.begin(), merged.end(), both_slashes), merged.end());
  return merged;
}

}  // namespace

std::optional<Acceptor::Caller> ListenerState::accept() {
  std::unique_ptr<Transport> transport = queue->take();
  if (!transport) return std::nullopt;
  return Caller{std::move(transport), {.pool = pool, .codec = codec, .identity = identity}, provenance};
}

void ListenerState::bind(Bound bound) {
  url.address.port = bound.port;
  set_status_ = std::move(bound.set_status);
}

void ListenerState::unbind() {
  const std::lock_guard lock{mutex_};
  if (set_status_) set_status_ = [](std::string_view /*text*/) {};
}

void ListenerState::set_status(std::string_view text) {
  const std::lock_guard lock{mutex_};
  if (!set_status_) throw std::invalid_argument{fmt::format("{}:// has no status", url.scheme->name)};
  set_status_(text);
}

Listener Listeners::listen(std::string_view url, ListenOptions options, const Config& config,
                           const std::optional<Identity>& shared_identity, const std::string& site,
                           Notify notify) {
  const auto made = std::make_shared<ListenerState>();
  made->url = Url::parse(url);
  made->codec = settle(made->url, options,
                       {.format = options.format,
                        .cipher = options.cipher,
                        .own_key = options.identity.has_value(),
                        .certificate_file = !options.certificate_file.empty(),
                        .key_file = !options.key_file.empty(),
                        .origins = options.origins,
                        .text = options.text,
                        .token = !options.token_key_file.empty(),
                        .audience = !options.audience.empty(),
                        .simulate = options.simulate,
                        .advertise = options.advertise,
                        .offline = options.offline},
                       config);
  made->name = printable(options.name, 64);
  made->provenance = std::make_shared<Provenance>(made->url.scheme->name);
  made->site = site;
  made->pool = options.pool;
  if (!made->url.scheme->has_own_tls()) made->identity = options.identity;
  if (made->url.scheme->has_own_tls() && !options.identity) options.identity = shared_identity;
  if (made->url.scheme->proves_identity) require_signing_key(options.identity, *made->url.scheme);
  made->queue = std::make_shared<AcceptQueue>(AcceptQueue::usual_limit, options.admit,
                                              [weak = std::weak_ptr{made}, notify = std::move(notify)] {
                                                if (auto listener = weak.lock()) notify(std::move(listener));
                                              });
  const Resolved resolved = look_up_host(made->url.address.host);
  if (!resolved.failure.empty()) throw std::runtime_error{resolved.failure};

  std::unique_lock one_call{listening_.mutex};
  std::unique_lock lock{mutex_};
  if (closed_) throw std::runtime_error{"cannot listen, since the runtime has shut down"};
  lock.unlock();
  if (const auto other = addressed_as(made->name))
    throw std::invalid_argument{"there is a listener named " + other->name + " already"};
  made->bind(driver_for(*made->url.scheme, listening_)
                 .listen({made->url, resolved.hosts, options, config.limits, made->queue, used_tokens_,
                          config.bedrock}));
  if (made->name.empty()) made->name = unused_name(made->url);
  made->provenance->set_listener(made->name);
  lock.lock();
  listeners_.push_back(made);
  const bool too_late = closed_;
  lock.unlock();
  if (too_late) made->queue->close();
  one_call.unlock();
  if (is_in_use(options.simulate))
    log_(LogLevel::warning, "listener " + made->name + " simulates a bad link, as its `simulate` asks");
  return Listener{made};
}

Acceptor::Caller Listeners::connect(std::string_view url, ConnectOptions options, const Config& config) {
  const Url parsed = Url::parse(url);
  if (parsed.address.port == 0) throw std::invalid_argument{"cannot connect to port 0"};
  const Scheme& scheme = *parsed.scheme;
  options.token = token::checked_text(options.token);
  if (scheme.simulates && !options.simulate) options.simulate = config.simulate;
  const LinkSimulation link = options.simulate.value_or(LinkSimulation{});
  const CodecOptions codec = settle(parsed, options,
                                    {.side = Side::client,
                                     .format = options.format,
                                     .cipher = options.cipher,
                                     .own_key = options.server_key.has_value(),
                                     .ca_file = !options.ca_file.empty(),
                                     .text = options.text,
                                     .token = !options.token.empty(),
                                     .simulate = link},
                                    config);
  if (const std::string& shared_key = config.handshake.server_key;
      scheme.proves_identity && !options.server_key && options.ca_file.empty() && !shared_key.empty())
    options.server_key = PublicKey::parse(shared_key);
  if (is_in_use(link) && !warned_of_simulation_.exchange(true))
    log_(LogLevel::warning, "outgoing connections simulate a bad link, as `simulate` asks");
  const std::lock_guard one_call{connecting_.mutex};
  std::unique_lock lock{mutex_};
  const bool too_late = closed_;
  lock.unlock();
  return {too_late ? make_memory_pair().first
                   : driver_for(scheme, connecting_).connect({parsed, options, config.limits, *resolver_}),
          {.name = options.name,
           .pool = options.pool,
           .side = Side::client,
           .codec = codec,
           .server_key = scheme.proves_identity ? std::nullopt : options.server_key},
          std::make_shared<Provenance>(scheme.name)};
}

TransportDriver& Listeners::driver_for(const Scheme& scheme, Drivers& drivers) {
  auto& made = drivers.by_component;
  if (const auto found = made.find(scheme.component); found != made.end()) return *found->second;
  return *made.emplace(scheme.component, Component::find(scheme.component)(log_)).first->second;
}

std::vector<std::shared_ptr<ListenerState>> Listeners::all() const {
  const std::lock_guard lock{mutex_};
  return listeners_;
}

Listener Listeners::find(std::string_view name) const {
  std::string names;
  for (const auto& listener : all()) {
    if (listener->name == name) return Listener{listener};
    names += (names.empty() ? "; the listeners are " : ", ") + listener->name;
  }
  throw std::invalid_argument{"there is no listener named " + printable(name, 64) + names};
}

std::shared_ptr<ListenerState> Listeners::addressed_as(std::string_view name) const {
  const std::string wanted = with_slashes_merged(name);
  for (const auto& listener : all()) {
    if (with_slashes_merged(listener->name) == wanted) return listener;
  }
  return nullptr;
}

std::string Listeners::unused_name(const Url& url) const {
  const std::string plain = printable(url.text());
  std::string name = plain;
  for (int number = 2; addressed_as(name); ++number) name = fmt::format("{} ({})", plain, number);
  return name;
}

std::vector<ListenerSnapshot> Listeners::describe() const {
  std::vector<ListenerSnapshot> described;
  for (const auto& listener : all()) {
    described.push_back({.name = listener->name,
                         .url = listener->url.text(),
                         .site = listener->site,
                         .accepting = listener->queue->is_accepting() ? 1U : 0U,
                         .accepted = listener->queue->accepted(),
                         .refused = listener->queue->refused()});
  }
  return described;
}

std::vector<std::string> Listeners::stuck() const {
  const std::lock_guard lock{mutex_};
  std::vector<std::string> names = resolver_ ? resolver_->stuck() : std::vector<std::string>{};
  for (std::string& name : names) name.insert(0, "the system is looking up ");
  return names;
}

void Listeners::close() {
  {
    const std::lock_guard lock{mutex_};
    closed_ = true;
  }
  for (const auto& listener : all()) listener->queue->close();
}

// Nothing is destroyed under a lock, since a transport's end may run the host's wake callback.
void Listeners::stop() {
  close();
  std::vector<std::unique_ptr<TransportDriver>> drivers;
  for (Drivers* each : {&listening_, &connecting_}) {
    const std::lock_guard one_call{each->mutex};
    for (auto& [component, driver] : each->by_component) drivers.push_back(std::move(driver));
    each->by_component.clear();
  }
  std::unique_lock lock{mutex_};
  std::unique_ptr<Resolver> resolver = std::move(resolver_);
  lock.unlock();
  resolver.reset();
  for (const auto& listener : all()) listener->unbind();
  for (const auto& driver : drivers) driver->stop();
}

}  // namespace tickferry::detail
