#include "http_client.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <stdexcept>

#include "http/access.hpp"
#include "net/tcp/stream.hpp"
#include "support/log.hpp"

#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

namespace tickferry::cli {
namespace {

std::string token_of(const std::string& file) {
  constexpr const char* variable = "TICKFERRY_TOKEN";
  if (!file.empty()) return detail::http::token_from_file(file, "--token-file");
  const char* const text = std::getenv(variable);
  return text != nullptr && *text != '\0' ? detail::http::token_from_environment(variable, "the token") : "";
}

std::string refusal_in_words(unsigned status, const std::string& body, bool had_token) {
  if (status == 401)
    return had_token ? "it refused the token" : "it needs a token: give --token-file, or set TICKFERRY_TOKEN";
  return fmt::format("it answered {}: {}", status, detail::printable(body.substr(0, body.find('\n')), 200));
}

}  // namespace

HttpClient::HttpClient(const std::string& server, const std::string& token_file, const std::string& ca_file)
    : address_{server_address(server.substr(server.starts_with(https_prefix) ? https_prefix.size() : 0))},
      token_{token_of(token_file)} {
  if (server.starts_with(https_prefix)) trust_ = detail::tls::client_context({"--ca", ca_file});
}

std::string HttpClient::get(const Query& query, const detail::platform::Event& interrupt) const {
  namespace beast = boost::beast;
  using std::chrono::steady_clock;
  constexpr std::size_t max_head_bytes = 32 << 10;
  const auto deadline = steady_clock::now() + query.timeout;

  boost::asio::io_context io{1};
  detail::tcp::Stream stream{io.get_executor()};
  stream.tcp().expires_at(deadline);
  try {
    stream.adopt(detail::platform::connect_to(address_.host, address_.port, deadline));
  } catch (const std::runtime_error&) {
    throw std::runtime_error{"cannot connect; is it running, with [inspector] listen?"};
  }

  beast::error_code error;
  const auto note = [&](beast::error_code result, auto... /*size*/) { error = result; };
  const auto await = [&] {
    io.restart();
    for (detail::platform::Watch interrupted{interrupt.get()}; !io.stopped() && !interrupted.ready;) {
      io.run_for(std::chrono::milliseconds{20});
      detail::platform::wait_for_any({&interrupted, 1}, steady_clock::now());
    }
    if (!io.stopped() || error == beast::error::timeout)
      throw std::runtime_error{"it did not answer in time"};
  };
  if (trust_) {
    stream.connect_tls(trust_, address_.host, note);
    await();
    if (error) throw std::runtime_error{stream.tls_failure(error)};
  }

  const std::string request =
      fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n{}\r\n", query.target, address_.text(),
                  token_.empty() ? "" : "Authorization: Bearer " + token_ + "\r\n");
  boost::asio::async_write(stream, boost::asio::buffer(request), note);
  await();
  beast::flat_buffer buffer{max_head_bytes};
  beast::http::response_parser<beast::http::string_body> parser;
  parser.body_limit(query.max_mib << 20U);
  beast::http::async_read(stream, buffer, parser, note);
  await();
  if (error == beast::http::error::body_limit)
    throw std::runtime_error{fmt::format("its answer is larger than {} MiB", query.max_mib)};
  if (error)
    throw std::runtime_error{
        "it gave no HTTP answer; " +
        std::string{trust_ ? "" : "if it has a certificate, write https:// before it; "} + query.if_not_http};
  const unsigned status = parser.get().result_int();
  if (query.refusals.contains(status)) throw std::runtime_error{query.refusals.at(status)};
  if (status != 200) throw std::runtime_error{refusal_in_words(status, parser.get().body(), !token_.empty())};
  return std::move(parser.get().body());
}

detail::Address server_address(const std::string& text) {
  const auto parsed = detail::parse_address(text);
  if (!parsed) throw std::runtime_error{detail::printable(text) + " is not HOST:PORT"};
  return *parsed;
}

}  // namespace tickferry::cli
