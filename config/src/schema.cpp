#include "schema.hpp"

#include "text.hpp"
#include "tickferry/peer.hpp"

namespace tickferry::settings {
namespace {

using namespace std::chrono_literals;

// Far above any real need, and low enough that sums and small multiples cannot overflow.
constexpr Range items{1, 1'000'000'000};
constexpr Range bytes{1, std::int64_t{1} << 40U};
constexpr Range items_or_zero{0, items.most};
constexpr Range bytes_or_zero{0, bytes.most};
constexpr Range batch_bytes{1, std::int64_t{1} << 30U};
constexpr Duration day = 24h;

template <class Enum>
std::vector<std::string> words_through(Enum last) {
  std::vector<std::string> words;
  for (int value = 0; value <= static_cast<int>(last); ++value) {
    words.emplace_back(to_string(static_cast<Enum>(value)));
  }
  return words;
}

Table network_table(NetworkConfig& network) {
  return {"network",
          {
              flag("async", network.async),
              count("threads", network.threads, {0, most_pool_threads}),
              size("compression_cache", network.compression_cache, bytes_or_zero),
          }};
}

Table codec_table(CodecOptions& codec) {
  return {"codec",
          {
              choice("format", codec.format, words_through(Format::raw)),
              choice("compression", codec.compression, words_through(Compression::lz4)),
              size("threshold", codec.threshold, {0, batch_bytes.most}),
              count("level", codec.level, {1, 12}),
              flag("id_byte", codec.id_byte),
              choice("cipher", codec.cipher, words_through(Cipher::aes_gcm_salted)),
              size("piece_size", codec.piece_size, {0, batch_bytes.most}),
          }};
}

Table handshake_table(HandshakeConfig& handshake) {
  return {"handshake",
          {
              text("identity_file", handshake.identity_file, TextKind::path),
              text("server_key", handshake.server_key, TextKind::public_key),
          }};
}

Table bedrock_table(BedrockConfig& bedrock) {
  return {"bedrock",
          {
              text("issuer", bedrock.issuer, TextKind::name),
              text("audience", bedrock.audience, TextKind::name),
              text("key_set_url", bedrock.key_set_url, TextKind::name),
              text("key_set_file", bedrock.key_set_file, TextKind::path),
              text("ca_file", bedrock.ca_file, TextKind::path),
              flag("check_offers", bedrock.check_offers),
          }};
}

Table limits_table(Limits& limits) {
  return {"limits",
          {
              count("max_connections", limits.max_connections, items),
              count("max_connections_per_address", limits.max_connections_per_address, items_or_zero),
              count("max_strangers_per_address", limits.max_strangers_per_address, items_or_zero),
              size("max_batch", limits.max_batch, batch_bytes),
              count("max_packets", limits.max_packets, items),
              size("handshake_max_batch", limits.handshake_max_batch, batch_bytes),
              size("handshake_receive_bytes", limits.handshake_receive_bytes, bytes),
              count("handshake_receive_frames", limits.handshake_receive_frames, items),
              time("handshake_timeout", limits.handshake_timeout, {1ms, day, true}),
              size("cut_batch_bytes", limits.cut_batch_bytes, batch_bytes),
              count("cut_batch_packets", limits.cut_batch_packets, items),
              size("cut_unreliable_bytes", limits.cut_unreliable_bytes, batch_bytes),
              size("broadcast_threshold", limits.broadcast_threshold, bytes_or_zero),
              count("channels", limits.channels, {1, max_channels}),
              time("unreliable_lifetime", limits.unreliable_lifetime, {1ms, day, true}),
              size("low_watermark", limits.low_watermark, bytes_or_zero),
              size("high_watermark", limits.high_watermark, bytes),
              size("send_bytes", limits.send_bytes, bytes),
              count("send_batches", limits.send_batches, items),
              size("total_send_bytes", limits.total_send_bytes, bytes),
              count("total_send_batches", limits.total_send_batches, items),
              choice("on_send_overflow", limits.on_send_overflow, {"close", "refuse"}),
              time("close_timeout", limits.close_timeout, {0s, day, true}),
              size("receive_bytes", limits.receive_bytes, bytes),
              count("receive_frames", limits.receive_frames, items),
              size("total_receive_bytes", limits.total_receive_bytes, bytes),
              count("total_receive_frames", limits.total_receive_frames, items),
              choice("on_receive_overflow", limits.on_receive_overflow, {"close", "pause"}),
              size("decoded_bytes", limits.decoded_bytes, bytes),
              count("decoded_batches", limits.decoded_batches, items),
              size("total_decoded_bytes", limits.total_decoded_bytes, bytes),
              count("total_decoded_batches", limits.total_decoded_batches, items),
              count("packet_rate", limits.packet_rate, items_or_zero),
              size("byte_rate", limits.byte_rate, bytes_or_zero),
              time("rate_burst", limits.rate_burst, {1ms, 1h}),
          }};
}

Table offload_table(OffloadConfig& offload) {
  return {"offload",
          {
              count("threads", offload.threads, {1, most_pool_threads}),
              count("capacity", offload.capacity, items),
              size("capacity_bytes", offload.capacity_bytes, bytes),
          }};
}

Table inspector_table(InspectorConfig& inspector) {
  return {"inspector",
          {
              text("listen", inspector.listen, TextKind::address),
              text("token_file", inspector.token_file, TextKind::path),
              text("token_env", inspector.token_env, TextKind::variable),
              text("certificate_file", inspector.certificate_file, TextKind::path),
              text("key_file", inspector.key_file, TextKind::path),
              time("watchdog", inspector.watchdog, {0s, day}),
              flag("show_addresses", inspector.show_addresses),
              time("slow_drain", inspector.slow_drain, {100us, day, true}),
              time("slow_tick", inspector.slow_tick, {100us, day, true}),
              time("timeline", inspector.timeline, {0s, 1min}),
              count("metric_types", inspector.metric_types, {0, packet_type_count}),
          }};
}

Table recording_table(RecordingConfig& recording) {
  return {"recording",
          {
              text("directory", recording.directory, TextKind::folder),
              size("max_size", recording.max_size, {1 << 10, 256 << 20}),  // the most that a trace may have
              size("max_total_size", recording.max_total_size, {1 << 10, bytes.most}),
              time("tick", recording.tick, {1ms, 1min}),
          }};
}

Table packet_types_table(std::map<std::uint16_t, std::string>& names) {
  Table table{"packet_types", {}};
  for (auto& [type, name] : names) table.settings.push_back(packet_type_name(type, name));
  return table;
}

Table operations_table(OperationsConfig& operations) {
  return {"operations",
          {
              text("listen", operations.listen, TextKind::address),
              text("token_file", operations.token_file, TextKind::path),
              text("token_env", operations.token_env, TextKind::variable),
              text("certificate_file", operations.certificate_file, TextKind::path),
              text("key_file", operations.key_file, TextKind::path),
              count("threads", operations.threads, {1, most_pool_threads}),
              size("max_body", operations.max_body, batch_bytes),
              count("max_depth", operations.max_depth, {1, 256}),
              time("timeout", operations.timeout, {1ms, day}),
              time("max_timeout", operations.max_timeout, {1ms, day}),
          }};
}

Table remote_table(RemoteConfig& remote) {
  return {"remote",
          {
              text("listen", remote.listen, TextKind::address),
              text("ca_file", remote.ca_file, TextKind::path),
              text("certificate_file", remote.certificate_file, TextKind::path),
              text("key_file", remote.key_file, TextKind::path),
          }};
}

Table log_table(LogConfig& log) {
  return {"log", {choice("level", log.level, {"debug", "info", "warning", "error", "off"})}};
}

}  // namespace

Table pool_table(const std::string& name, PoolConfig& pool) {
  return {dotted("pools", name), {count("threads", pool.threads, {1, most_pool_threads})}};
}

Table site_table(const std::string& name, SiteConfig& site) {
  return {dotted("sites", name),
          {
              text("pool", site.pool, TextKind::name),
              count("capacity", site.options.capacity, items),
              size("capacity_bytes", site.options.capacity_bytes, bytes),
              time("budget", site.options.budget, {0s, day, true}),
              count("max_keys", site.options.max_keys, items),
              time("key_lifetime", site.options.key_lifetime, {1ms, 365 * day, true}),
              size("max_key_bytes", site.options.max_key_bytes, bytes),
              count("max_deferred", site.options.max_deferred, items),
          }};
}

Table listener_table(const std::string& name, ListenerConfig& listener) {
  return {dotted("listeners", name),
          {
              text("url", listener.url, TextKind::url),
              text("site", listener.site, TextKind::name),
              text("pool", listener.pool, TextKind::name),
              text("identity_file", listener.identity_file, TextKind::path),
              choice("format", listener.format, words_through(Format::raw)),
              choice("cipher", listener.cipher, words_through(Cipher::aes_gcm_salted)),
              text("certificate_file", listener.certificate_file, TextKind::path),
              text("key_file", listener.key_file, TextKind::path),
              time("timeout", listener.timeout, {1ms, 1h}),
              text("origins", listener.origins, TextKind::origins),
              flag("text", listener.text),
              text("token_key_file", listener.token_key_file, TextKind::path),
              text("audience", listener.audience, TextKind::name),
              text("advertise", listener.advertise, TextKind::addresses),
              flag("offline", listener.offline),
          },
          {simulation_table(dotted("listeners", name) + ".simulate", listener.simulate, Side::server)}};
}

Table simulation_table(std::string path, LinkSimulation& link, Side side) {
  Table table{std::move(path),
              {
                  share("loss", link.loss),
                  time("delay", link.delay, {0s, 1min}),
                  time("jitter", link.jitter, {0s, 1min}),
                  flag("reorder", link.reorder),
                  size("rate", link.rate, bytes_or_zero),
                  size("queue", link.queue, {0, batch_bytes.most}),
                  flag("policer", link.policer),
                  count("seed", link.seed, {0, UINT32_MAX}),
              }};
  if (side == Side::client)
    table.settings.push_back(time("new_address_every", link.new_address_every, {0s, day}));
  return table;
}

Setting packet_type_name(std::uint16_t type, std::string& name) {
  return text(std::to_string(type), name, TextKind::label);
}

std::vector<Table> tables_of(Config& config) {
  std::vector<Table> tables;
  tables.push_back(network_table(config.network));
  tables.push_back(codec_table(config.codec));
  tables.push_back(handshake_table(config.handshake));
  tables.push_back(limits_table(config.limits));
  tables.push_back(offload_table(config.offload));
  for (auto& [name, pool] : config.pools) tables.push_back(pool_table(name, pool));
  for (auto& [name, site] : config.sites) tables.push_back(site_table(name, site));
  for (auto& [name, listener] : config.listeners) {
    const Table table = listener_table(name, listener);
    tables.push_back(table);
    tables.insert(tables.end(), table.inner.begin(), table.inner.end());
  }
  tables.push_back(simulation_table("simulate", config.simulate, Side::client));
  tables.push_back(bedrock_table(config.bedrock));
  tables.push_back(inspector_table(config.inspector));
  tables.push_back(packet_types_table(config.packet_types));
  tables.push_back(recording_table(config.recording));
  tables.push_back(operations_table(config.operations));
  tables.push_back(remote_table(config.remote));
  tables.push_back(log_table(config.log));
  return tables;
}

}  // namespace tickferry::settings
