#include "source.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <utility>  // before Asio, which forgets it

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "http/access.hpp"
#include "http/snapshot_json.hpp"
#include "remote/remote_inspector.hpp"
#include "support/log.hpp"
#include "tickferry/detail/config_values.hpp"

namespace tickferry::cli {
namespace {

namespace http = detail::http;

constexpr const char* token_variable = "TICKFERRY_TOKEN";

std::string token_of(const SourceOptions& options) {
  if (!options.token_file.empty()) return http::token_from_file(options.token_file, "--token-file");
  const char* const text = std::getenv(token_variable);
  return text != nullptr && *text != '\0' ? http::token_from_environment(token_variable, "the token") : "";
}

Snapshot snapshot_in(unsigned status, const std::string& body, bool had_token) {
  if (status == 200) return http::snapshot_from_json(body);
  if (status == 401) {
    throw std::runtime_error{had_token ? "it refused the token"
                                       : "it needs a token: give --token-file, or set TICKFERRY_TOKEN"};
  }
  throw std::runtime_error{
      fmt::format("it answered {}: {}", status, detail::printable(body.substr(0, body.find('\n')), 200))};
}

/// One request, bounded in bytes and in time whatever the server does.
Snapshot fetch(const detail::Address& address, const std::string& token, Duration timeout,
               const detail::platform::Event& interrupt) {
  namespace beast = boost::beast;
  using boost::asio::ip::tcp;
  using std::chrono::steady_clock;
  constexpr std::size_t max_answer_bytes = 64 << 20;
  constexpr std::size_t max_head_bytes = 32 << 10;
  const auto deadline = steady_clock::now() + timeout;

  boost::asio::io_context io{1};
  tcp::socket socket{io};
  try {
    socket.assign(tcp::v4(), detail::platform::connect_to(address.host, address.port, deadline).release());
  } catch (const std::runtime_error&) {
    throw std::runtime_error{"cannot connect; is it running, with [inspector] listen?"};
  }

  beast::http::request<beast::http::empty_body> request{beast::http::verb::get, "/snapshot", 11};
  const bool is_v6 = address.host.find(':') != std::string::npos;
  request.set("Host", fmt::format("{}:{}", is_v6 ? '[' + address.host + ']' : address.host, address.port));
  request.keep_alive(false);
  if (!token.empty()) request.set("Authorization", "Bearer " + token);
  beast::error_code error;
  beast::http::write(socket, request, error);  // it fits in a new socket's buffer

  beast::flat_buffer buffer{max_head_bytes};
  beast::http::response_parser<beast::http::string_body> parser;
  parser.body_limit(max_answer_bytes);
  bool busy = false;
  const auto on_read = [&](beast::error_code result, std::size_t /*size*/) { error = result, busy = false; };
  while (!error && !parser.is_done()) {
    detail::platform::Watch interrupted{interrupt.get()};
    detail::platform::wait_for_any({&interrupted, 1}, steady_clock::now());
    if (interrupted.ready || steady_clock::now() >= deadline)
      throw std::runtime_error{"it did not answer in time"};
    if (!std::exchange(busy, true)) beast::http::async_read_some(socket, buffer, parser, on_read);
    io.restart();
    io.run_one_for(std::chrono::milliseconds{20});
  }
  if (error == beast::http::error::body_limit) throw std::runtime_error{"its answer is larger than 64 MiB"};
  if (error)
    throw std::runtime_error{"it gave no HTTP answer; for a [remote] port, give --ca, --cert and --key"};
  return snapshot_in(parser.get().result_int(), parser.get().body(), !token.empty());
}

}  // namespace

Source make_source(const std::string& address, const SourceOptions& options,
                   const detail::platform::Event& interrupt) {
  const auto parsed = detail::parse_address(address);
  if (!parsed) throw std::runtime_error{detail::printable(address) + " is not HOST:PORT"};
  const Duration timeout = options.timeout;
  if (!options.remote.certificate_file.empty()) {
    return [remote = std::make_shared<detail::RemoteInspector>(options.remote), to = *parsed, timeout] {
      return remote->fetch(to.host, to.port, timeout);
    };
  }
  return [to = *parsed, token = token_of(options), timeout, &interrupt] {
    return fetch(to, token, timeout, interrupt);
  };
}

}  // namespace tickferry::cli
