#include "game/opening.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"
#include "tickferry/detail/address.hpp"

namespace tickferry::detail {
namespace {

/// The codec of a connection that brings its own key.
void make_secure(ConnectionOptions& options, const CodecOptions& configured) {
  if (options.identity && (options.server_key || options.side == Side::client))
    throw std::invalid_argument{"an identity is for the server's end, and a server_key for the client's"};
  if (options.server_key) options.side = Side::client;
  if (!options.codec && !wire_format(configured.format).secure)
    options.codec = {.format = secure_format(), .threshold = configured.threshold};
  if (options.codec && !wire_format(options.codec->format).secure) {
    throw std::invalid_argument{"only the native format has the secure handshake, and this codec's is " +
                                std::string{to_string(options.codec->format)}};
  }
}

/// False if it must be refused, since no stranger gives way.
bool make_room(std::optional<ConnectionId> stranger, const std::string& why, RuntimeContext& runtime) {
  if (const auto found = stranger ? runtime.registry->find(*stranger) : nullptr) {
    found->displaced = true;
    found->driver.intake.evict({Cause::too_many_connections, "it had not logged in, and " + why});
    found->on_input();
  }
  return stranger.has_value();
}

/// Fills in the codec and the side, and takes the peers.
CodecSetup complete_options(ConnectionOptions& options, TransportTraits traits, RuntimeContext& runtime) {
  const std::shared_ptr<const Config> config = runtime.config.get();
  if (options.pool != "default" && !config->pools.contains(options.pool)) {
    throw std::invalid_argument{"there is no pool named " + printable(options.pool, 64) +
                                " in the configuration"};
  }
  if (options.identity || options.server_key) make_secure(options, config->codec);
  CodecOptions& codec = options.codec ? *options.codec : options.codec.emplace(config->codec);
  const WireFormat& format = wire_format(codec.format);
  check_supported(format, codec.compression_options());
  check_supported(format, codec.effective_cipher());
  if (traits.max_message > 1)
    codec.piece_size = std::min<std::size_t>(codec.piece_size, traits.max_message - 1);
  CodecSetup setup{.chain = {.format = codec.format,
                             .side = options.side,
                             .peers = std::move(options.peers),
                             .piece_size = codec.piece_size},
                   .seen_salts = &runtime.seen_salts};
  if (!format.has_switches) setup.compression = codec.compression_options();
  if (!format.secure) return setup;

  const std::optional<Identity>& identity = options.identity ? options.identity : runtime.identity;
  const std::optional<PublicKey>& server_key = options.server_key ? options.server_key : runtime.server_key;
  if (traits.skips_handshake) {
    // Nothing is encrypted twice.
  } else if (options.side == Side::client) {
    if (server_key) setup.key = {server_key->bytes};
  } else if (identity) {
    setup.key = {identity->public_key().bytes, &IdentityAccess::private_key(*identity), &runtime.seen_hellos};
  } else if (server_key) {  // whoever forgets the side would otherwise send a login in the clear
    throw std::invalid_argument{
        "handshake.server_key is for clients: open this connection with Side::client, or give it an "
        "identity"};
  }
  if (!setup.key && !(traits.encrypted && codec.cipher.value_or(Cipher::none) == Cipher::none)) return setup;
  codec.cipher = setup.key ? Cipher::aes_gcm_datagram : Cipher::none;
  setup.compression = with_id_byte(codec.compression_options());
  return setup;
}

/// Counts a new connection against the limits. A stranger may have to give way to it. Returns why it must
/// close at once, if it must. Otherwise a server's end with no claims is now among the strangers.
std::optional<CloseReason> count_connection(ConnectionState& connection, const Limits& limits,
                                            RuntimeContext& runtime) {
  const bool is_server = connection.side == Side::server;
  if (is_server && !connection.address.empty()) connection.host_count = HostCount::while_limited;
  const std::size_t of_host = count_for_host(connection, limits, *runtime.registry);
  const std::size_t all = ++runtime.shared.totals.connections;
  if (runtime.shared.stopping) return CloseReason{Cause::shutdown};
  if (of_host > limits.max_connections_per_address) {
    return CloseReason{
        Cause::too_many_connections,
        "its address is at " +
            NamedLimit{limits.max_connections_per_address, "limits.max_connections_per_address"}.text()};
  }

  const std::string host = machine_of(connection.address);
  const TimePoint now = connection.opened;
  Strangers& strangers = runtime.strangers;
  const bool is_stranger = is_server && !connection.claims;
  const auto displace = [&] {
    return connection.claims ? strangers.displace_for_player() : strangers.displace_any(host, now);
  };
  if (const std::size_t most = limits.max_strangers_per_address;
      is_stranger && most != 0 && !host.empty() && strangers.count(host) >= most) {
    const std::string why =
        "its address is at " + NamedLimit{most, "limits.max_strangers_per_address"}.text();
    if (!make_room(strangers.displace_within(host, now), why, runtime))
      return CloseReason{Cause::too_many_connections, why};
  } else if (all > limits.max_connections) {
    const std::string why =
        "the runtime is at " + NamedLimit{limits.max_connections, "limits.max_connections"}.text();
    if (!make_room(displace(), why, runtime)) return CloseReason{Cause::too_many_connections, why};
  } else if (connection.traits.nearly_full) {
    const std::string why = "its listener is nearly full";
    if (!make_room(displace(), why, runtime) && !connection.claims && strangers.count(host) != 0)
      return CloseReason{Cause::too_many_connections,
                         why + ", and another from its address has not logged in"};
  }
  if (is_stranger) strangers.add(connection.id, host, now);
  return std::nullopt;
}

/// `detail` with no mention of that peer's address.
std::string without_address(std::string detail, const std::string& address) {
  const std::size_t at = address.empty() ? std::string::npos : detail.find(address);
  if (at == std::string::npos) return detail;
  return detail.substr(0, at) + "the peer" + without_address(detail.substr(at + address.size()), address);
}

}  // namespace

std::size_t count_for_host(ConnectionState& connection, const Limits& limits, Registry& registry) {
  if (limits.max_connections_per_address == 0 || connection.host_count != HostCount::while_limited) return 0;
  const std::size_t count = registry.count_host(machine_of(connection.address));
  connection.host_count = HostCount::counted;
  return count;
}

Connection open_connection(EndpointState& endpoint, std::unique_ptr<Transport> transport,
                           ConnectionOptions options, std::shared_ptr<const Provenance> provenance) {
  if (!transport) throw std::invalid_argument{"open() needs a transport"};
  RuntimeContext& runtime = endpoint.runtime;
  endpoint.catch_up();
  if (options.pool.empty()) options.pool = endpoint.default_pool;
  const TransportTraits traits = transport->traits();
  CodecSetup setup = complete_options(options, traits, runtime);
  const auto connection = std::make_shared<ConnectionState>(
      endpoint, runtime.registry->next_id(), std::move(transport), traits, options, std::move(setup));
  connection->provenance = std::move(provenance);
  runtime.registry->add(connection->id, connection);
  endpoint.sessions.add(connection->session);
  const Sequencer::Turn turn{endpoint.sequencer};  // the transport or a wake callback may drain, or shut down
  connection->session.start(count_connection(*connection, endpoint.limits(), runtime));
  return connection->session.handle();
}

void record_end(const ConnectionState& connection, RuntimeContext& runtime) {
  runtime.shared.totals.connections -= 1;
  runtime.strangers.remove(connection.id);
  if (connection.host_count == HostCount::counted)
    runtime.registry->uncount_host(machine_of(connection.address));

  const CloseReason& reason = connection.reason();
  std::string shown = printable(reason.detail, 256);
  if (!runtime.config->inspector.show_addresses)
    shown = without_address(std::move(shown), connection.address);
  runtime.registry->remove(
      {connection.id, connection.name(), {reason.cause, std::move(shown)}, runtime.shared.now()},
      connection.delivering());
  runtime.shared.recorder.end(connection.id, "closed");
  if (const LogLevel level = reason.is_fault() ? LogLevel::warning : LogLevel::debug;
      runtime.log->wants(level)) {
    connection.log(level, fmt::format(" closed: {}{}{}", to_string(reason.cause),
                                      reason.detail.empty() ? "" : ": ", reason.detail));
  }
}

}  // namespace tickferry::detail
