// Reaching another runtime's actors.
#include <fmt/core.h>

#include <algorithm>
#include <caf/scoped_actor.hpp>
#include <stdexcept>

#include "framework/engine.hpp"
#include "framework/site_protocol.hpp"
#include "remote/credentials.hpp"
#include "remote/relay.hpp"
#include "remote/remote_inspector.hpp"
#include "remote/tls_sockets.hpp"

namespace tickferry::detail {
namespace {

/// Blocking questions to one other runtime, which share a deadline. Each throws std::runtime_error.
class Visit {
 public:
  Visit(const Runtime& runtime, std::string host, std::uint16_t port, Duration timeout)
      : engine_{state_of(runtime).engine()},
        host_{std::move(host)},
        port_{port},
        deadline_{after(read_clock(nullptr), timeout)},
        self_{engine_.system(), true} {}

  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error{fmt::format("{}:{}: {}", printable(host_, 256), port_, printable(cause))};
  }

  /// The actor that it publishes.
  caf::actor connect() {
    if (!engine_.runtime.network)
      fail("connecting needs a [remote] table with ca_file, certificate_file and key_file");
    caf::actor published;
    caf::error error;
    do {  // a handshake ends at the silence limit, which may come before the deadline
      error = caf::none;
      self_->request(link_broker(engine_.system()), time_left(), caf::connect_atom::value, dial(), port_)
          .receive(
              [&](caf::node_id& /*node*/, caf::strong_actor_ptr& actor,
                  std::set<std::string>& /*interface*/) { published = caf::actor_cast<caf::actor>(actor); },
              [&](caf::error& failure) { error = std::move(failure); });
    } while (error == caf::sec::connection_timeout && read_clock(nullptr) < deadline_);
    if (error) fail(explain(error));
    if (!published) fail("it publishes no actor");
    return published;
  }

  caf::actor find_site(const std::string& site, const std::vector<std::string>& signatures) {
    caf::actor bridge;
    std::vector<std::string> exposed;
    const caf::actor inspector = connect();
    self_->request(inspector, time_left(), find_site_atom::value, site)
        .receive(
            [&](caf::actor& found, std::vector<std::string>& offered) {
              bridge = std::move(found);
              exposed = std::move(offered);
            },
            [&](caf::error& error) { fail(explain(error)); });
    if (!bridge) fail("it has no site named " + site);
    for (const std::string& signature : signatures) {
      if (std::find(exposed.begin(), exposed.end(), signature) == exposed.end())
        fail("it has not registered the message " + signature);
    }
    return bridge;
  }

  Snapshot snapshot(const caf::actor& inspector) {
    Snapshot result;
    self_->request(inspector, time_left(), GetSnapshot{})
        .receive([&](Snapshot& snapshot) { result = std::move(snapshot); },
                 [&](caf::error& error) { fail(explain(error)); });
    return result;
  }

  caf::actor relay_to(const caf::actor& remote) { return relays_of(engine_.system()).to(remote); }

 private:
  [[nodiscard]] caf::io::scribe_ptr dial() const {
    try {
      return tls_client(
          engine_.system(),
          platform::connect_to(host_, port_, std::chrono::steady_clock::now() + time_left()).release());
    } catch (const std::runtime_error& error) {
      fail(error.what());
    }
  }

  // CAF adds it to the time, so `forever` would overflow.
  [[nodiscard]] Duration time_left() const {
    return std::clamp<Duration>(deadline_ - read_clock(nullptr), std::chrono::milliseconds{1},
                                std::chrono::hours{24});
  }

  [[nodiscard]] std::string explain(const caf::error& error) const {
    if (error == caf::sec::request_timeout || error == caf::sec::connection_timeout)
      return "no answer in time";
    if (error == caf::sec::disconnect_during_handshake) return tls_refusal;
    if (error == caf::exit_reason::remote_link_unreachable || error == caf::sec::request_receiver_down)
      return "the link was lost";
    return engine_.system().render(error);
  }

  Engine& engine_;
  const std::string host_;
  const std::uint16_t port_;
  const TimePoint deadline_;
  LoggerRelease logger_release_;
  caf::scoped_actor self_;
};

Config client_config(const RemoteConfig& remote) {
  Config config{.network = {.async = false}, .remote = remote, .log = {LogLevel::off}};
  config.remote.listen.clear();
  return config;
}

}  // namespace

caf::actor remote_site_actor(const Runtime& runtime, const std::string& host, std::uint16_t port,
                             std::string_view site, Duration timeout, const std::vector<CafRoute>& routes) {
  Visit visit{runtime, host, port, timeout};
  std::vector<std::string> signatures;
  for (const CafRoute& route : routes) {
    if (signatures.emplace_back(signature_of(route, state_of(runtime).options)).empty())
      visit.fail(std::string{"call register_message() before this runtime starts, for "} +
                 route.request->name());
  }
  return visit.relay_to(visit.find_site(std::string{site}, signatures));
}

struct RemoteInspector::Client {
  explicit Client(const RemoteConfig& config) : runtime{client_config(config)} {}

  Runtime runtime;
  std::mutex mutex;
  std::map<std::pair<std::string, std::uint16_t>, caf::actor> relays;
};

RemoteInspector::RemoteInspector(const RemoteConfig& config) {
  load_credentials(config);
  client_ = std::make_unique<Client>(config);
}

RemoteInspector::~RemoteInspector() = default;

Snapshot RemoteInspector::fetch(const std::string& host, std::uint16_t port, Duration timeout) {
  Visit visit{client_->runtime, host, port, timeout};
  std::unique_lock lock{client_->mutex};
  caf::actor relay = client_->relays[{host, port}];
  lock.unlock();
  if (!relay || relay->getf(caf::abstract_actor::is_terminated_flag)) {
    relay = visit.relay_to(visit.connect());
    const std::lock_guard keeping{client_->mutex};
    client_->relays[{host, port}] = relay;
  }
  return visit.snapshot(relay);
}

}  // namespace tickferry::detail

namespace tickferry {

InspectorActor connect_inspector(const Runtime& runtime, const std::string& host, std::uint16_t port,
                                 Duration timeout) {
  detail::Visit visit{runtime, host, port, timeout};
  return caf::actor_cast<InspectorActor>(visit.relay_to(visit.connect()));
}

}  // namespace tickferry
