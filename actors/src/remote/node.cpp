// A runtime as a node: CAF's middleman, its OpenSSL module, and the listener.
#include <caf/io/middleman.hpp>
#include <caf/io/network/default_multiplexer.hpp>
#include <caf/openssl/manager.hpp>
#include <caf/scheduled_actor.hpp>
#include <caf/send.hpp>
#include <utility>

#include "framework/engine.hpp"
#include "framework/pinned_actor.hpp"
#include "net/openssl.hpp"
#include "platform/sockets.hpp"
#include "remote/credentials.hpp"
#include "remote/link_broker.hpp"
#include "remote/relay.hpp"
#include "remote/remote.hpp"
#include "remote/tls_sockets.hpp"
#include "tickferry/caf.hpp"
#include "tickferry/detail/config_values.hpp"

namespace tickferry::detail {
namespace {

using caf::io::network::default_multiplexer;
using caf::io::network::native_socket;
using SocketPair = std::pair<native_socket, native_socket>;

SocketPair wake_sockets(const default_multiplexer& multiplexer);

// CAF has no accessor for them, but an explicit instantiation may name a private member.
template <SocketPair default_multiplexer::*member>
struct WakeSockets {
  friend SocketPair wake_sockets(const default_multiplexer& multiplexer) { return multiplexer.*member; }
};
template struct WakeSockets<&default_multiplexer::pipe_>;

/// CAF's own, but for the broker.
class Middleman final : public caf::io::middleman {
 public:
  Middleman(caf::actor_system& system, std::shared_ptr<Log> log)
      : middleman{system}, multiplexer_{&system}, log_{std::move(log)} {
    // On Windows, CAF lets child processes inherit the two sockets that wake the multiplexer's thread.
    const auto [reader, writer] = wake_sockets(multiplexer_);
    platform::keep_from_children(reader);
    platform::keep_from_children(writer);
  }

  caf::io::network::multiplexer& backend() override { return multiplexer_; }

  void start() override {
    // CAF makes a broker of this name only if there is none.
    auto& broker = actor_behind<LinkBroker>(named_broker<LinkBroker>(caf::atom("BASP")));
    broker.log_to(log_);
    // CAF leaves a broker's mailbox open when it ends. A heartbeat that then came would hold it for ever.
    broker.attach_functor([&broker] { broker.scheduled_actor::cleanup(caf::error{}, nullptr); });
    middleman::start();
  }

  Relays relays;

 private:
  default_multiplexer multiplexer_;
  std::shared_ptr<Log> log_;
};

class TlsNetwork final : public Network {
 public:
  TlsNetwork(RemoteConfig config, std::shared_ptr<Log> log)
      : config_{std::move(config)}, log_{std::move(log)} {}

  void configure(caf::actor_system_config& config) override {
    config.module_factories.emplace_back([log = log_](caf::actor_system& system) {
      return new Middleman{system, log};
    });
    prepare_openssl();
    config.load<caf::openssl::manager>();
    config.openssl_cafile = config_.ca_file;
    config.openssl_certificate = config_.certificate_file;
    config.openssl_key = config_.key_file;
    config.set("middleman.workers", std::int64_t{0});  // they would run on loops, which may be stuck
    config.set("middleman.heartbeat-interval", LinkBroker::heartbeat_interval);
    config.set("middleman.connection-timeout", LinkBroker::silence_limit);
    config.add_message_type<Cancel>("tickferry::Cancel");
    config.add_message_type<GetSnapshot>("tickferry::GetSnapshot");
    config.add_message_type<Snapshot>("tickferry::Snapshot");
  }

 private:
  const RemoteConfig config_;
  const std::shared_ptr<Log> log_;
};

}  // namespace

Relays& relays_of(caf::actor_system& system) { return static_cast<Middleman&>(system.middleman()).relays; }

void start_with_remoting(RuntimeState& runtime) {
  const RemoteConfig config = runtime.config->remote;
  if (!config.certificate_file.empty()) {
    load_credentials(config);  // as for each new link, so that a fault shows now
    runtime.network = std::make_shared<TlsNetwork>(config, runtime.log);
  }
  runtime.start();
  const std::optional<Address> address = parse_address(config.listen);
  if (!address) return;

  Engine& engine = runtime.engine();
  caf::actor_system& system = engine.system();
  caf::io::doorman_ptr listener = tls_listener(system, address->host, address->port, runtime.log);
  runtime.ports.remote = listener->port();
  caf::anon_send(link_broker(system), caf::publish_atom::value, std::move(listener), runtime.ports.remote,
                 caf::actor_cast<caf::strong_actor_ptr>(engine.inspector_actor()),
                 system.message_types<InspectorActor>());
}

}  // namespace tickferry::detail
