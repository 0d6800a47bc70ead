#include "checks.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "hosts.hpp"
#include "schema.hpp"
#include "text.hpp"
#include "tickferry/detail/config_values.hpp"
#include "tickferry/detail/format.hpp"
#include "units.hpp"

namespace tickferry::settings {
namespace {

constexpr std::size_t longest_name = 64;
constexpr std::size_t most_threads = 1024;

void check_ranges(Config& config, Report& report) {
  for (const Table& table : tables_of(config)) {
    for (const Setting& setting : table.settings) {
      const std::string fault = setting.check();
      if (!fault.empty()) report.add(dotted(table.path, setting.name), setting.explain(fault));
    }
  }
}

template <class Enum>
void check_format_has(Format format, Enum chosen, Enum last, const std::string& key, Report& report) {
  if (supports(format, chosen)) return;
  std::vector<std::string> words;
  for (int index = 0; index <= static_cast<int>(last); ++index) {
    const auto value = static_cast<Enum>(index);
    if (supports(format, value)) words.push_back(in_quotes(to_string(value)));
  }
  report.add(key, "format " + in_quotes(to_string(format)) + " has no " + in_quotes(to_string(chosen)) +
                      "; expected " + one_of(words) + ", or another codec.format");
}

void check_codec(const CodecOptions& codec, Report& report) {
  if (report.failed("codec.format")) return;
  const Compression algorithm = codec.compression_options().algorithm;
  check_format_has(codec.format, algorithm, Compression::lz4, "codec.compression", report);
  const detail::WireFormat& format = detail::wire_format(codec.format);
  if (format.ciphers.empty() && codec.effective_cipher() != Cipher::none) {
    report.add("codec.cipher", fmt::format(R"(format "{}" has no cipher: {}; remove this key)", format.name,
                                           format.why_no_cipher));
  } else {
    check_format_has(codec.format, codec.effective_cipher(), Cipher::aes_gcm_salted, "codec.cipher", report);
  }
  const bool old_layout = codec.format == Format::bedrock &&
                          (algorithm == Compression::deflate || algorithm == Compression::snappy);
  if (!codec.id_byte && !old_layout && !report.failed("codec.compression")) {
    report.add("codec.id_byte", R"(false needs format "bedrock" with compression "deflate" or "snappy")");
  }
}

void check_handshake(const Config& config, Report& report) {
  const HandshakeConfig& handshake = config.handshake;
  if (handshake == HandshakeConfig{} || report.failed("codec.format")) return;
  // Or `config check` would print it, and an error would put it in a log.
  if (handshake.identity_file.find("tickferry-identity-1:") != std::string::npos)
    report.add("handshake.identity_file", "an identity must not stand in the configuration; name its file");
  if (config.codec.format != Format::native) {
    report.add(handshake.identity_file.empty() ? "handshake.server_key" : "handshake.identity_file",
               R"(only the native format has this handshake; set codec.format = "native")");
  } else if (const Cipher cipher = config.codec.effective_cipher();
             cipher != Cipher::aes_gcm_datagram && cipher != Cipher::aes_gcm_salted) {
    report.add("codec.cipher", R"([handshake] selects "aes-gcm-datagram"; remove this key)");
  }
}

struct Bound {
  std::string key;
  std::int64_t value;
};

/// Blames the key that the file sets, since the other may be a default that its author never saw.
void check_order(const Bound& low, const Bound& high, Measure measure, Report& report) {
  if (low.value <= high.value || report.failed(low.key) || report.failed(high.key)) return;
  const std::string low_text = format_amount(low.value, measure);
  const std::string high_text = format_amount(high.value, measure);
  if (report.in_file(high.key) && !report.in_file(low.key)) {
    report.add(high.key,
               high_text + " is below " + low.key + " (" + low_text + "); raise this, or lower that");
  } else {
    report.add(low.key,
               low_text + " is above " + high.key + " (" + high_text + "); lower this, or raise that");
  }
}

void check_orders(const Config& config, Report& report) {
  const Bound low{"limits.low_watermark", static_cast<std::int64_t>(config.limits.low_watermark)};
  const Bound high{"limits.high_watermark", static_cast<std::int64_t>(config.limits.high_watermark)};
  const Bound send{"limits.send_bytes", static_cast<std::int64_t>(config.limits.send_bytes)};
  check_order(low, high, Measure::bytes, report);
  check_order(high, send, Measure::bytes, report);
  check_order({"operations.timeout", config.operations.timeout.count()},
              {"operations.max_timeout", config.operations.max_timeout.count()}, Measure::nanoseconds,
              report);
}

void check_name(const std::string& group, const std::string& name, Report& report) {
  if (is_bare_key(name) && name.size() <= longest_name) return;
  report.add(dotted(group, name), fmt::format("a name is 1 to {} letters, digits, - and _", longest_name));
}

void check_topology(const Config& config, Report& report) {
  std::vector<std::string> pools{"default"};
  std::size_t threads = report.failed("network.threads") ? 0 : config.network.threads;
  for (const auto& [name, pool] : config.pools) {
    check_name("pools", name, report);
    if (name != "default") pools.push_back(name);
    if (!report.failed(dotted("pools", name) + ".threads")) threads += pool.threads;
  }
  if (config.pools.contains("default")) {
    report.add("pools.default",
               "[network] describes the default pool; set network.threads, or pick another name");
  }
  if (threads > most_threads) {
    report.add("pools",
               fmt::format("{} threads in all is too many; expected at most {}", threads, most_threads));
  }
  for (const auto& [name, site] : config.sites) {
    if (report.full()) return;
    check_name("sites", name, report);
    if (site.pool == "default" || config.pools.contains(site.pool)) continue;
    const std::string meant = nearest(site.pool, pools);
    report.add(dotted("sites", name) + ".pool",
               "unknown pool " + excerpt(site.pool) +
                   (meant.empty() ? "; use \"default\", or add a [" + dotted("pools", site.pool) + "] table"
                                  : "; did you mean " + excerpt(meant) + "?"));
  }
}

/// `need` says why this listener must have a token; it is empty if it need not.
template <class Listener>
void check_token(const std::string& table, const Listener& listener, const std::string& need,
                 Report& report) {
  const bool tried = report.failed(table + ".token") || report.failed(table + ".token_file") ||
                     report.failed(table + ".token_env");
  if (!listener.token_file.empty() && !listener.token_env.empty()) {
    report.add(table + ".token_env", "token_file is set too; keep exactly one of them");
  } else if (!need.empty() && !tried && listener.token_file.empty() && listener.token_env.empty()) {
    report.add(table + ".listen",
               need + " needs a token; set " + table + ".token_file or " + table + ".token_env");
  }
}

void check_tokens(const Config& config, Report& report) {
  const auto inspector = detail::parse_address(config.inspector.listen);
  const bool exposed = inspector && !detail::is_loopback(inspector->host);
  check_token("inspector", config.inspector, exposed ? "an address other than loopback" : "", report);
  check_token("operations", config.operations, config.operations.listen.empty() ? "" : "this listener",
              report);
}

void check_remote(const RemoteConfig& remote, Report& report) {
  if (remote == RemoteConfig{}) return;
  const std::string together = "missing; mutual TLS needs ca_file, certificate_file and key_file together";
  if (remote.ca_file.empty()) report.add("remote.ca_file", together);
  if (remote.certificate_file.empty()) report.add("remote.certificate_file", together);
  if (remote.key_file.empty()) report.add("remote.key_file", together);
  if (!remote.listen.empty() && remote.listen.find(':') == std::string::npos) {
    report.add("remote.listen", "needs an explicit host, such as " + excerpt("127.0.0.1:" + remote.listen));
  }
}

void check_ports(const Config& config, Report& report) {
  const std::array listeners{
      std::pair{"inspector.listen", detail::parse_address(config.inspector.listen)},
      std::pair{"operations.listen", detail::parse_address(config.operations.listen)},
      std::pair{"remote.listen", detail::parse_address(config.remote.listen)},
  };
  for (std::size_t second = 1; second < listeners.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      const auto& a = listeners[first].second;
      const auto& b = listeners[second].second;
      if (a && b && a->port != 0 && a->port == b->port && hosts_overlap(a->host, b->host)) {
        report.add(listeners[second].first, fmt::format("{} already takes port {} there; pick another port",
                                                        listeners[first].first, a->port));
      }
    }
  }
}

}  // namespace

void check(Config config, Report& report) {
  check_ranges(config, report);
  check_codec(config.codec, report);
  check_handshake(config, report);
  check_orders(config, report);
  check_topology(config, report);
  check_tokens(config, report);
  check_remote(config.remote, report);
  check_ports(config, report);
  for (const auto& [type, name] : config.packet_types) {
    if (type >= packet_type_count)
      report.add(fmt::format("packet_types.{}", type), "a packet type is 0 to 1023");
  }
}

}  // namespace tickferry::settings
