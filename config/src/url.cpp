#include "tickferry/detail/url.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <sstream>
#include <stdexcept>

#include "schema.hpp"
#include "text.hpp"

namespace tickferry::detail {
namespace {

using Certificate = Scheme::Certificate;

constexpr std::array schemes{
    Scheme{.name = "enet", .component = "enet", .udp = true, .ipv6 = false},
    Scheme{.name = "raknet", .component = "raknet", .format = Format::bedrock, .udp = true, .ipv6 = false},
    Scheme{.name = "ws", .component = "websocket", .tcp = true, .port = 80},
    Scheme{.name = "wss",
           .component = "websocket",
           .tcp = true,
           .encrypted = true,
           .certificate = Certificate::required,
           .port = 443},
    Scheme{.name = "quic",
           .component = "quic",
           .udp = true,
           .encrypted = true,
           .proves_identity = true,
           .simulates = true,
           .certificate = Certificate::optional},
    Scheme{.name = "webrtc",
           .component = "webrtc",
           .udp = true,
           .tcp = true,
           .encrypted = true,
           .webrtc = true,
           .certificate = Certificate::optional},
    Scheme{.name = "nethernet",
           .component = "webrtc",
           .format = Format::nethernet,
           .udp = true,
           .tcp = true,
           .encrypted = true,
           .webrtc = true,
           .certificate = Certificate::optional},
};

const Scheme& scheme_named(std::string_view name) {
  std::vector<std::string> names;
  for (const Scheme& scheme : schemes) {
    if (scheme.name == settings::lower_case(name)) return scheme;
    names.emplace_back(scheme.name);
  }
  throw std::invalid_argument{"the scheme " + settings::excerpt(name) + " is unknown; a URL begins with " +
                              settings::one_of(names)};
}

std::optional<ConfigProblem> blame(const char* key, std::string message) {
  return ConfigProblem{.key = key, .message = std::move(message)};
}

std::optional<ConfigProblem> blame_format(const Scheme& scheme) {
  return blame("format",
               fmt::format(R"({}:// carries "{}" or "raw")", scheme.name, to_string(scheme.format)));
}

std::optional<ConfigProblem> certificate_problem(const Protection& end, const Scheme& scheme) {
  if (scheme.certificate == Certificate::unused && (end.certificate_file || end.key_file || end.ca_file)) {
    return blame(
        end.ca_file    ? "ca_file"
        : end.key_file ? "key_file"
                       : "certificate_file",
        fmt::format("{}:// has no TLS; remove this, or use a scheme that has, such as wss://", scheme.name));
  }
  const bool wanted = end.certificate_file || end.key_file ||
                      (end.side == Side::server && scheme.certificate == Certificate::required);
  if (!wanted || (end.certificate_file && end.key_file)) return std::nullopt;
  return blame(end.certificate_file ? "key_file" : "certificate_file",
               "missing; TLS needs certificate_file and key_file together");
}

/// A browser writes an origin in one way only, so any other would never match.
std::optional<ConfigProblem> origins_problem(std::string_view list, const Scheme& scheme) {
  for (const std::string& origin : origins_in(list)) {
    if (!scheme.tcp || scheme.format != Format::native)
      return blame("origins", fmt::format("no browser speaks {}://; remove this", scheme.name));
    if (origin == "*" || origin == "null") continue;
    const std::size_t host = origin.find("://") + 3;
    const bool usual_port = (origin.starts_with("https:") && origin.ends_with(":443")) ||
                            (origin.starts_with("http:") && origin.ends_with(":80"));
    if (host <= 3 || host == origin.size() || usual_port ||
        origin.find_first_of("/*,", host) != std::string::npos) {
      return blame(
          "origins",
          settings::excerpt(origin) +
              R"( is not as a browser names it: write "https://example.com http://localhost:8080", with no path, wildcard or usual port)");
    }
  }
  return std::nullopt;
}

/// For a scheme that leaves the identity to the secure handshake.
std::optional<ConfigProblem> handshake_problem(const Protection& end, const Scheme& scheme,
                                               const Config& config) {
  const Format chosen = end.format.value_or(scheme.format);
  const bool is_server = end.side == Side::server;
  const char* const key = is_server ? "an identity" : "a server_key";
  const std::string& shared_key = is_server ? config.handshake.identity_file : config.handshake.server_key;
  const bool secure = chosen == Format::native && (end.own_key || !shared_key.empty());

  if (scheme.format != Format::native && chosen != scheme.format && chosen != Format::raw)
    return blame_format(scheme);
  if (end.own_key && !secure)
    return blame("format", fmt::format(R"(only "native" has the secure handshake, which {} asks for)", key));
  if (end.cipher && secure)
    return blame("cipher", fmt::format("with {} the handshake selects it; remove this", key));
  if (end.cipher && !supports(chosen, *end.cipher))
    return blame("cipher",
                 fmt::format(R"(format "{}" has no "{}")", to_string(chosen), to_string(*end.cipher)));
  if (is_server && chosen == Format::native && !secure && !config.handshake.server_key.empty())
    return blame("url", "it has no identity, and handshake.server_key is for clients; give it an identity");
  if (!secure && !scheme.encrypted && !end.cipher && chosen != Format::raw && chosen != Format::bedrock) {
    return blame("url",
                 fmt::format(R"({}:// would be in the clear; give it {} from `tickferry keygen`, or ask for )"
                             R"(no protection with format = "raw" or cipher = "none")",
                             scheme.name, is_server ? "an identity (identity_file)" : "the server_key"));
  }
  return std::nullopt;
}

/// For one that has no use for that handshake.
std::optional<ConfigProblem> own_tls_problem(const Protection& end, const Scheme& scheme,
                                             const Config& config) {
  if (const Format chosen = end.format.value_or(scheme.format);
      chosen != scheme.format && chosen != Format::raw)
    return blame_format(scheme);
  if (end.cipher) {
    return blame("cipher",
                 fmt::format("{}:// has TLS, and nothing is encrypted twice; remove this", scheme.name));
  }
  if (scheme.proves_identity && end.side == Side::server && !end.own_key &&
      config.handshake.identity_file.empty() && !end.certificate_file && !end.key_file) {
    return blame("url", fmt::format("{}:// must prove who it is; give it an identity (identity_file) from "
                                    "`tickferry keygen`, or a certificate_file and a key_file",
                                    scheme.name));
  }
  return std::nullopt;
}

std::optional<ConfigProblem> webrtc_problem(const Protection& end, const Scheme& scheme) {
  const bool is_nethernet = scheme.format == Format::nethernet;
  if (end.offline && !is_nethernet)
    return blame("offline",
                 fmt::format("it is for nethernet://, and this is {}://; remove this", scheme.name));
  if (end.token && is_nethernet)
    return blame("token_key_file",
                 "a Bedrock client brings a token of its own, which [bedrock] is about; remove this");
  if (end.own_key && scheme.webrtc && !is_nethernet) {
    return blame(
        "identity_file",
        "a browser cannot check an identity; give webrtc:// a certificate_file and a key_file instead");
  }
  try {
    if (!advertised_in(end.advertise).empty() && !scheme.webrtc)
      return blame("advertise", fmt::format("{}:// tells its peers no address; remove this", scheme.name));
  } catch (const std::invalid_argument& error) {
    return blame("advertise", error.what());
  }
  return std::nullopt;
}

std::optional<ConfigProblem> token_problem(const Protection& end, const Scheme& scheme) {
  const bool is_server = end.side == Side::server;
  if (end.token && !scheme.encrypted) {
    return blame(
        is_server ? "token_key_file" : "token",
        fmt::format("over {}:// a token would travel in the clear; use quic:// or wss://", scheme.name));
  }
  if (!is_server || end.token == end.audience) return std::nullopt;
  return blame(end.token ? "audience" : "token_key_file",
               "missing; to check tokens, a listener needs token_key_file and audience together");
}

std::optional<ConfigProblem> simulation_problem(LinkSimulation link, Side side, const Scheme& scheme) {
  if (link == LinkSimulation{}) return std::nullopt;
  if (!scheme.simulates)
    return blame("simulate", fmt::format("only quic:// can simulate a link, and this is {}://", scheme.name));
  if (side == Side::server && link.new_address_every != Duration::zero())
    return blame("simulate.new_address_every", "only a client can change its address; remove this");
  const settings::Table table = settings::simulation_table("simulate", link, side);
  for (const settings::Setting& setting : table.settings) {
    if (const std::string fault = setting.check(); !fault.empty())
      return ConfigProblem{.key = "simulate." + setting.name, .message = setting.explain(fault)};
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> origins_in(std::string_view list) {
  std::istringstream words{settings::lower_case(list)};
  return {std::istream_iterator<std::string>{words}, {}};
}

bool has_origin(const std::vector<std::string>& origins, std::string_view origin) {
  return std::any_of(origins.begin(), origins.end(),
                     [wanted = settings::lower_case(origin)](const std::string& each) {
                       return each == "*" || each == wanted;
                     });
}

std::vector<Address> advertised_in(std::string_view list) {
  constexpr std::size_t most = 8;
  std::vector<Address> addresses;
  for (const std::string& word : origins_in(list)) {
    auto address = parse_address(word + ":0");
    if (!address) address = parse_address('[' + word + "]:0");
    if (!address) address = parse_address(word);
    if (!address || kind_of_host(address->host) == HostKind::name || word.find('%') != std::string::npos ||
        word.find_first_of(".:") == std::string::npos || address->host == "0.0.0.0" ||
        address->host == "::") {
      throw std::invalid_argument{
          settings::excerpt(word) +
          R"( is not an address that a peer can call: write numbers, such as "203.0.113.7 [2001:db8::7]:7777")"};
    }
    addresses.push_back(*address);
  }
  if (addresses.size() > most) throw std::invalid_argument{"a listener advertises at most 8 addresses"};
  return addresses;
}

// The text is not echoed until it is known to hold no password.
Url Url::parse(std::string_view text) {
  constexpr std::string_view separator = "://";
  const std::size_t scheme_end = text.find(separator);
  if (scheme_end == std::string_view::npos)
    throw std::invalid_argument{"a URL is SCHEME://HOST:PORT, such as enet://127.0.0.1:7777"};
  const Scheme& scheme = scheme_named(text.substr(0, scheme_end));
  text.remove_prefix(scheme_end + separator.size());

  const std::size_t path_start = std::min(text.find_first_of("/?#"), text.size());
  std::string authority{text.substr(0, path_start)};
  if (authority.find('@') != std::string::npos) throw std::invalid_argument{"a URL has no user or password"};
  const bool has_port = authority.find(':') != std::string::npos && !authority.ends_with(']');
  if (!has_port && scheme.port == 0)
    throw std::invalid_argument{settings::excerpt(authority) + " has no port; write HOST:PORT"};
  const auto address = parse_address(has_port ? authority : fmt::format("{}:{}", authority, scheme.port));
  if (!address) {
    throw std::invalid_argument{
        settings::excerpt(authority) +
        " is not HOST:PORT, with a name, an IPv4 address or [an IPv6 address], and a port up to 65535"};
  }
  if (!scheme.ipv6 && kind_of_host(address->host) == HostKind::ipv6) {
    throw std::invalid_argument{fmt::format(
        "{}:// has no IPv6; use a name or an IPv4 address, such as 127.0.0.1, or 0.0.0.0 to listen on all",
        scheme.name)};
  }

  std::string path{text.substr(path_start)};
  if (path.starts_with('?')) path.insert(0, "/");
  if (path == "/") path.clear();
  if (!path.empty() && (!scheme.tcp || scheme.webrtc))
    throw std::invalid_argument{fmt::format("{}:// has nothing after its port", scheme.name)};
  if (std::any_of(path.begin(), path.end(),
                  [](char each) { return each <= ' ' || each > '~' || each == '#'; }))
    throw std::invalid_argument{
        "a URL's path is ASCII with no space, control character or #; write others as %20 and so on"};
  return {&scheme, *address, std::move(path)};
}

std::string Url::text() const { return fmt::format("{}://{}{}", scheme->name, address.text(), path); }

std::optional<ConfigProblem> Protection::problem(const Scheme& scheme, const Config& config) const {
  const Format chosen = format.value_or(scheme.format);
  if (chosen == Format::custom)
    return blame("format", "\"custom\" needs the host's own peers, so use open()");
  if (auto wrong = webrtc_problem(*this, scheme)) return wrong;
  if (auto wrong = token_problem(*this, scheme)) return wrong;
  if (auto wrong = (scheme.has_own_tls() ? own_tls_problem : handshake_problem)(*this, scheme, config))
    return wrong;
  if (auto wrong = simulation_problem(simulate, side, scheme)) return wrong;
  if (text && (chosen != Format::raw || scheme.component != "websocket"))
    return blame("text", R"(only format = "raw" over ws:// or wss:// has text messages)");
  if (auto wrong = origins_problem(origins, scheme)) return wrong;
  return certificate_problem(*this, scheme);
}

CodecOptions Protection::codec(const Scheme& scheme, const Config& config) const {
  const Format chosen = format.value_or(scheme.format);
  CodecOptions made =
      chosen == config.codec.format ? config.codec : CodecOptions{.threshold = config.codec.threshold};
  made.format = chosen;
  if (cipher || chosen != Format::bedrock) made.cipher = cipher;
  if (scheme.has_own_tls()) made.cipher = Cipher::none;
  if (scheme.webrtc && made.piece_size == 0) made.piece_size = CodecOptions{}.piece_size;  // it cuts no frame
  return made;
}

Protection protection_of(const ListenerConfig& listener) {
  return {.format = listener.format,
          .cipher = listener.cipher,
          .own_key = !listener.identity_file.empty(),
          .certificate_file = !listener.certificate_file.empty(),
          .key_file = !listener.key_file.empty(),
          .origins = listener.origins,
          .text = listener.text,
          .token = !listener.token_key_file.empty(),
          .audience = !listener.audience.empty(),
          .simulate = listener.simulate,
          .advertise = listener.advertise,
          .offline = listener.offline};
}

}  // namespace tickferry::detail
