#include "http/access.hpp"

#include <cryptopp/misc.h>
#include <cryptopp/sha.h>

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <system_error>

#include "http/text.hpp"
#include "platform/platform.hpp"
#include "support/log.hpp"
#include "tickferry/detail/config_values.hpp"
#include "tickferry/detail/text_decoder.hpp"

namespace tickferry::detail::http {
namespace {

constexpr std::size_t max_token_bytes = 2048;

std::string checked_token(std::string_view text, const std::string& source) {
  if (text.size() > max_token_bytes) {
    throw std::runtime_error{fmt::format("{} holds more than {} bytes", source, max_token_bytes)};
  }
  const std::string_view token = trim(without_bom(text));
  if (token.empty()) throw std::runtime_error{source + " is empty; put a long random token in it"};
  if (!std::all_of(token.begin(), token.end(), [](char letter) { return letter > ' ' && letter <= '~'; })) {
    throw std::runtime_error{source + " must hold one word of printable ASCII"};
  }
  return std::string{token};
}

bool is_numeric(std::string_view host) {
  return host.find(':') != std::string_view::npos ||
         host.find_first_not_of("0123456789.") == std::string_view::npos;
}

}  // namespace

Digest sha256(std::string_view text) {
  Digest digest{};
  CryptoPP::SHA256{}.CalculateDigest(digest.data(), reinterpret_cast<const std::uint8_t*>(text.data()),
                                     text.size());
  return digest;
}

std::string token_from_file(const std::string& file, const std::string& setting) {
  const std::string source = setting + ": " + printable(file);
  std::string text;
  try {
    // As UTF-8, which on Windows a narrow name is not.
    text = read_text(std::u8string{file.begin(), file.end()}, max_token_bytes);
  } catch (const std::system_error& error) {
    throw std::system_error{error.code(), source + " cannot be read"};
  } catch (const NotText& error) {
    throw std::runtime_error{source + ": " + error.what()};
  }
  return checked_token(text, source);
}

std::string token_from_environment(const std::string& variable, const std::string& setting) {
  const std::string source = setting + ": the environment variable " + printable(variable);
  const std::optional<std::string> text = platform::environment_variable(variable);
  if (!text) throw std::runtime_error{source + " is not set"};
  return checked_token(*text, source);
}

Access::Access(std::string host, bool any_host, const std::optional<std::string>& token, bool tls)
    : host_{std::move(host)}, any_host_{any_host || tls}, scheme_{tls ? "https://" : "http://"} {
  if (token) token_ = sha256(*token);
}

void Access::check(const Request& request) const {
  check_host_and_origin(request);
  // A browser sends no Origin for another site's <img> or link.
  if (request.header("Sec-Fetch-Site").value_or("").ends_with("-site"))
    throw Refusal{403, "the Sec-Fetch-Site header says that another site's page asked for this"};
  check_token(request);
}

// A proxy hides the page's origin from us, but the browser knows it, and no page can set this header. One
// that points its own name at this machine is of the same origin too, and is stopped by the token.
void Access::check_behind_proxy(const Request& request) const {
  request.header("Sec-Fetch-Site") == "same-origin" ? check_token(request) : check(request);
}

bool Access::exposes_token() const { return !is_loopback(host_) && std::string_view{scheme_} != "https://"; }

void Access::check_token(const Request& request) const {
  if (token_ && !has_token(request, *token_)) {
    throw Refusal{401, "the bearer token is missing or wrong", {{"WWW-Authenticate", "Bearer"}}};
  }
}

void Access::check_host_and_origin(const Request& request) const {
  const auto host = request.header("Host");
  if (host && !is_own_host(*host)) {
    throw Refusal{403, "the Host header names another server; use this listener's address"};
  }
  const auto origin = request.header("Origin");
  if (origin && !(host && same_ignoring_case(*origin, scheme_ + *host))) {
    throw Refusal{403, "the Origin header names another site"};
  }
}

// A web page can point its own name at this machine, but not an address. Any port will do, for tunnels.
bool Access::is_own_host(const std::string& header) const {
  if (any_host_) return true;
  const bool has_port = header.find(':') != std::string::npos && !header.ends_with(']');
  const auto address = parse_address(has_port ? header : header + ":80");
  if (!address) return false;
  return is_loopback(address->host) || same_ignoring_case(address->host, host_) ||
         (!is_loopback(host_) && is_numeric(address->host));
}

bool Access::has_token(const Request& request, const Digest& expected) {
  constexpr std::string_view scheme = "Bearer ";
  const std::string header = request.header("Authorization").value_or("");
  if (!same_ignoring_case(std::string_view{header}.substr(0, scheme.size()), scheme)) return false;
  const Digest given = sha256(trim(std::string_view{header}.substr(scheme.size())));
  return CryptoPP::VerifyBufsEqual(given.data(), expected.data(), given.size());
}

}  // namespace tickferry::detail::http
