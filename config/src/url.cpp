#include "tickferry/detail/url.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <sstream>
#include <stdexcept>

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
           .certificate = Certificate::optional},
    Scheme{.name = "webrtc",
           .component = "webrtc",
           .udp = true,
           .tcp = true,
           .encrypted = true,
           .certificate = Certificate::optional},
    Scheme{.name = "nethernet",
           .component = "webrtc",
           .format = Format::nethernet,
           .udp = true,
           .tcp = true,
           .encrypted = true,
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
    if (!scheme.tcp)
      return blame("origins", fmt::format("no browser speaks {}://; remove this", scheme.name));
    const std::size_t host = origin.find("://") + 3;
    const bool usual_port = (origin.starts_with("https:") && origin.ends_with(":443")) ||
                            (origin.starts_with("http:") && origin.ends_with(":80"));
    if (origin != "null" && (host <= 3 || host == origin.size() || usual_port ||
                             origin.find_first_of("/*,", host) != std::string::npos)) {
      return blame(
          "origins",
          settings::excerpt(origin) +
              R"( is not as a browser names it: write "https://example.com http://localhost:8080", with no path, wildcard or usual port)");
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> origins_in(std::string_view list) {
  std::istringstream words{settings::lower_case(list)};
  return {std::istream_iterator<std::string>{words}, {}};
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
  if (!path.empty() && !scheme.tcp)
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
  const bool is_server = side == Side::server;
  const char* const key = is_server ? "an identity" : "a server_key";
  const std::string& shared_key = is_server ? config.handshake.identity_file : config.handshake.server_key;
  const bool secure = chosen == Format::native && (own_key || !shared_key.empty());

  if (chosen == Format::custom)
    return blame("format", "\"custom\" needs the host's own peers, so use open()");
  if (scheme.format != Format::native && chosen != scheme.format && chosen != Format::raw)
    return blame("format",
                 fmt::format(R"({}:// carries "{}" or "raw")", scheme.name, to_string(scheme.format)));
  if (own_key && !secure)
    return blame("format", fmt::format(R"(only "native" has the secure handshake, which {} asks for)", key));
  if (cipher && secure)
    return blame("cipher", fmt::format("with {} the handshake selects it; remove this", key));
  if (cipher && !supports(chosen, *cipher))
    return blame("cipher", fmt::format(R"(format "{}" has no "{}")", to_string(chosen), to_string(*cipher)));
  if (is_server && chosen == Format::native && !secure && !config.handshake.server_key.empty())
    return blame("url", "it has no identity, and handshake.server_key is for clients; give it an identity");
  if (!secure && !scheme.encrypted && !cipher && chosen != Format::raw && chosen != Format::bedrock) {
    return blame("url",
                 fmt::format(R"({}:// would be in the clear; give it {} from `tickferry keygen`, or ask for )"
                             R"(no protection with format = "raw" or cipher = "none")",
                             scheme.name, is_server ? "an identity (identity_file)" : "the server_key"));
  }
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
  return made;
}

Protection protection_of(const ListenerConfig& listener) {
  return {.format = listener.format,
          .cipher = listener.cipher,
          .own_key = !listener.identity_file.empty(),
          .certificate_file = !listener.certificate_file.empty(),
          .key_file = !listener.key_file.empty(),
          .origins = listener.origins,
          .text = listener.text};
}

}  // namespace tickferry::detail
