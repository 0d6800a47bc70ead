#include "checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "schema.hpp"
#include "text.hpp"
#include "tickferry/detail/format.hpp"
#include "tickferry/detail/url.hpp"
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

/// Or `config check` would print it, and an error would put it in a log.
void check_names_a_file(const std::string& key, const std::string& value, Report& report) {
  const auto has = [&](const char* mark) { return value.find(mark) != std::string::npos; };
  if (has("tickferry-identity-1:") || has("tickferry-identity-2:") || has("PRIVATE KEY-----"))
    report.add(key, "a private key or identity must not stand in the configuration; name its file");
}

/// Nothing if it is missing, or has been reported.
std::optional<detail::Url> url_of(const std::string& name, const ListenerConfig& listener,
                                  const Report& report) {
  if (listener.url.empty() || report.failed(dotted("listeners", name) + ".url")) return std::nullopt;
  return detail::Url::parse(listener.url);
}

void check_handshake(const Config& config, Report& report) {
  const HandshakeConfig& handshake = config.handshake;
  if (handshake == HandshakeConfig{} || report.failed("codec.format")) return;
  check_names_a_file("handshake.identity_file", handshake.identity_file, report);
  if (config.codec.format != Format::native) {
    // A listener has a format of its own.
    if (std::any_of(config.listeners.begin(), config.listeners.end(), [&](const auto& entry) {
          const auto url = url_of(entry.first, entry.second, report);
          return !url || url->scheme->has_own_tls() ||
                 entry.second.format.value_or(url->scheme->format) == Format::native;
        }))
      return;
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

/// `kind` is "pool" or "site", and `usual` the one that needs no table.
template <class Entries>
void check_exists(const std::string& key, const std::string& kind, const std::string& name,
                  const Entries& entries, const std::string& usual, Report& report) {
  if (name == usual || entries.contains(name)) return;
  std::vector<std::string> known{usual};
  for (const auto& entry : entries) known.push_back(entry.first);
  const std::string meant = nearest(name, known);
  report.add(key, "unknown " + kind + " " + excerpt(name) +
                      (meant.empty() ? "; use " + in_quotes(usual) + ", or add a [" +
                                           dotted(kind + "s", name) + "] table"
                                     : "; did you mean " + excerpt(meant) + "?"));
}

void check_topology(const Config& config, Report& report) {
  std::size_t threads = report.failed("network.threads") ? 0 : config.network.threads;
  for (const auto& [name, pool] : config.pools) {
    check_name("pools", name, report);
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
    check_exists(dotted("sites", name) + ".pool", "pool", site.pool, config.pools, "default", report);
  }
}

void check_listeners(const Config& config, Report& report) {
  for (const auto& [name, listener] : config.listeners) {
    if (report.full()) return;
    const std::string table = dotted("listeners", name) + '.';
    check_name("listeners", name, report);
    check_names_a_file(table + "identity_file", listener.identity_file, report);
    check_names_a_file(table + "key_file", listener.key_file, report);
    check_names_a_file(table + "token_key_file", listener.token_key_file, report);
    check_exists(table + "site", "site", listener.site, config.sites, config.sites.begin()->first, report);
    if (!listener.pool.empty())
      check_exists(table + "pool", "pool", listener.pool, config.pools, "default", report);
    if (listener.url.empty()) report.add(table + "url", R"(missing; write one such as "quic://[::]:7777")");
    const auto url = url_of(name, listener, report);
    // What is wrong with one of these would be reported again, as its absence.
    const bool misread = report.failed(table + "format") || report.failed(table + "cipher") ||
                         report.failed(table + "identity_file");
    if (!url || misread) continue;
    if (const auto problem = detail::protection_of(listener).problem(*url->scheme, config))
      report.add(table + problem->key, problem->message);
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

void check_certificate(const std::string& table, const auto& listener, Report& report) {
  check_names_a_file(table + "certificate_file", listener.certificate_file, report);
  check_names_a_file(table + "key_file", listener.key_file, report);
  if (listener.certificate_file.empty() == listener.key_file.empty()) return;
  report.add(table + (listener.key_file.empty() ? "key_file" : "certificate_file"),
             "missing; TLS needs certificate_file and key_file together");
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
  struct Claim {
    std::string key;
    detail::Address address;
    bool tcp = true;
    bool udp = false;
  };
  std::multimap<std::uint16_t, Claim> claims;
  const auto claim = [&](const Claim& made) {
    if (made.address.port == 0 || report.full()) return;
    for (auto [next, end] = claims.equal_range(made.address.port); next != end; ++next) {
      const Claim& other = next->second;
      if (((made.tcp && other.tcp) || (made.udp && other.udp)) &&
          detail::hosts_overlap(made.address.host, other.address.host))
        report.add(made.key, fmt::format("{} already takes port {} there; pick another port", other.key,
                                         made.address.port));
    }
    claims.emplace(made.address.port, made);
  };
  for (const auto& [key, text] : {std::pair{"inspector.listen", config.inspector.listen},
                                  std::pair{"operations.listen", config.operations.listen},
                                  std::pair{"remote.listen", config.remote.listen}}) {
    if (const auto address = detail::parse_address(text)) claim({key, *address});
  }
  for (const auto& [name, listener] : config.listeners) {
    if (const auto url = url_of(name, listener, report))
      claim({dotted("listeners", name) + ".url", url->address, url->scheme->tcp, url->scheme->udp});
  }
}

}  // namespace

void check(Config config, Report& report) {
  check_ranges(config, report);
  check_codec(config.codec, report);
  check_handshake(config, report);
  check_orders(config, report);
  check_topology(config, report);
  check_listeners(config.effective(), report);
  check_tokens(config, report);
  check_certificate("inspector.", config.inspector, report);
  check_certificate("operations.", config.operations, report);
  check_remote(config.remote, report);
  check_ports(config, report);
  for (const auto& [type, name] : config.packet_types) {
    if (type >= packet_type_count)
      report.add(fmt::format("packet_types.{}", type), "a packet type is 0 to 1023");
  }
}

}  // namespace tickferry::settings
