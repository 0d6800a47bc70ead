#include "http_client.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <stdexcept>
#include <utility>  // before Asio, which forgets it

#include <boost/asio/io_context.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "http/access.hpp"
#include "support/log.hpp"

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

HttpClient::HttpClient(detail::Address address, const std::string& token_file)
    : address_{std::move(address)}, token_{token_of(token_file)} {}

std::string HttpClient::get(const Query& query, const detail::platform::Event& interrupt) const {
  namespace beast = boost::beast;
  using std::chrono::steady_clock;
  constexpr std::size_t max_head_bytes = 32 << 10;
  const auto deadline = steady_clock::now() + query.timeout;

  boost::asio::io_context io{1};
  beast::tcp_stream stream{io};
  stream.expires_at(deadline);
  try {
    stream.socket().assign(boost::asio::ip::tcp::v4(),
                           detail::platform::connect_to(address_.host, address_.port, deadline).release());
  } catch (const std::runtime_error&) {
    throw std::runtime_error{"cannot connect; is it running, with [inspector] listen?"};
  }

  beast::http::request<beast::http::empty_body> request{beast::http::verb::get, query.target, 11};
  const bool is_v6 = address_.host.find(':') != std::string::npos;
  request.set("Host", fmt::format("{}:{}", is_v6 ? '[' + address_.host + ']' : address_.host, address_.port));
  request.keep_alive(false);
  if (!token_.empty()) request.set("Authorization", "Bearer " + token_);
  beast::error_code error;
  beast::http::write(stream, request, error);  // it fits in a new socket's buffer

  beast::flat_buffer buffer{max_head_bytes};
  beast::http::response_parser<beast::http::string_body> parser;
  parser.body_limit(query.max_mib << 20U);
  beast::http::async_read(stream, buffer, parser,
                          [&](beast::error_code result, std::size_t) { error = result; });
  for (detail::platform::Watch interrupted{interrupt.get()}; !io.stopped() && !interrupted.ready;) {
    io.run_for(std::chrono::milliseconds{20});
    detail::platform::wait_for_any({&interrupted, 1}, steady_clock::now());
  }
  if (!io.stopped() || error == beast::error::timeout) throw std::runtime_error{"it did not answer in time"};
  if (error == beast::http::error::body_limit)
    throw std::runtime_error{fmt::format("its answer is larger than {} MiB", query.max_mib)};
  if (error) throw std::runtime_error{"it gave no HTTP answer; " + query.if_not_http};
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
