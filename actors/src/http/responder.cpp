#include "responder.hpp"

#include <charconv>
#include <cstdint>
#include <exception>

#include "socket_stream.hpp"
#include "text.hpp"

namespace tickferry::detail::http {
namespace {

constexpr std::string_view end_of_line = "\r\n";

/// Rewrites headers so that cpp-httplib hands them over as they were sent: it percent-decodes their values
/// and drops empty ones. Those that would have it slice or compress the answer are left out.
std::string with_plain_headers(std::string_view received) {
  const std::size_t head_size = received.find(end_of_head) + end_of_line.size();
  std::size_t start = received.find(end_of_line) + end_of_line.size();
  std::string result{received.substr(0, start)};
  while (start < head_size) {
    const std::string_view line = received.substr(start, received.find(end_of_line, start) - start);
    start += line.size() + end_of_line.size();
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos || line.find('\n') != std::string_view::npos) {
      throw Refusal{400, "a header line is malformed"};
    }
    const std::string_view name = line.substr(0, colon);
    const std::string_view value = trimmed(line.substr(colon + 1));
    if (same_ignoring_case(name, "Range") || same_ignoring_case(name, "Accept-Encoding")) continue;
    result.append(name).append(value.empty() ? ":%20" : ":");
    for (const char letter : value) result.append(1, letter).append(letter == '%' ? "25" : "");
    result += end_of_line;
  }
  return result.append(received.substr(head_size));
}

void fill(httplib::Response& target, Response source) {
  target.status = source.status;
  target.body = std::move(source.body);
  target.set_header("Content-Type", source.content_type);
  target.set_header("Cache-Control", "no-store");
  target.set_header("X-Content-Type-Options", "nosniff");
  for (const auto& [name, value] : source.headers) target.set_header(name, value);
}

}  // namespace

Response Refusal::response() const {
  return {.status = status,
          .body = R"({"outcome":"refused","ran":false,"error":)" + json_string(reason) + "}\n",
          .headers = headers};
}

std::string Refusal::on_the_wire() const {
  const std::string body = response().body;
  return "HTTP/1.1 " + std::to_string(status) +
         " Refused\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: " +
         std::to_string(body.size()) + std::string{end_of_head} + body;
}

class Responder::Server final : public httplib::Server {
 public:
  Server(const Route& route, const platform::Event& interrupt) : route_{route}, interrupt_{interrupt} {
    // Only a POST goes on to the library's routing, the one place where it lends its body reader.
    set_pre_routing_handler([this](const httplib::Request& parsed, httplib::Response& response) {
      if (parsed.method == "POST") return HandlerResponse::Unhandled;
      fill(response, answer(parsed, nullptr));
      return HandlerResponse::Handled;
    });
    Post("/", [this](const httplib::Request& parsed, httplib::Response& response,
                     const httplib::ContentReader& reader) { fill(response, answer(parsed, &reader)); });
    set_error_handler(HandlerWithResponse{[](const httplib::Request&, httplib::Response& response) {
      if (!response.body.empty()) return HandlerResponse::Unhandled;
      fill(response,
           Refusal{response.status, "the request line or a header is malformed or too long"}.response());
      return HandlerResponse::Handled;
    }});
  }

  std::string respond(int socket, std::string_view received) {
    SocketStream stream{socket, with_plain_headers(received),
                        std::chrono::steady_clock::now() + client_patience, interrupt_};
    stream_ = &stream;
    bool closed = false;
    process_request(stream, true, closed, [this](httplib::Request& parsed) {
      path_ =
          std::exchange(parsed.path, "/");  // or a client's path would go through std::regex, which recurses
      expects_continue_ = parsed.headers.erase("Expect") != 0;
      parsed.headers.erase("Content-Type");  // a body is never a form
    });
    stream_ = nullptr;
    return stream.take_output();
  }

 private:
  Response answer(const httplib::Request& parsed, const httplib::ContentReader* reader) {
    Request request{.method = parsed.method, .path = path_, .parameters = parsed.params};
    request.header = [&](const std::string& name) -> std::optional<std::string> {
      const std::size_t count = parsed.get_header_value_count(name);
      if (count > 1) throw Refusal{400, "the " + name + " header is repeated"};
      if (count == 0) return std::nullopt;
      return std::string{trimmed(parsed.get_header_value(name))};
    };
    if (reader != nullptr)
      request.read_body = [&](std::size_t most) { return read_body(request, *reader, most); };
    try {
      if (parsed.version != "HTTP/1.0" && !request.header("Host"))
        throw Refusal{400, "there is no Host header"};
      return route_(request);
    } catch (const Refusal& refusal) {
      return refusal.response();
    } catch (const std::exception& error) {
      // Nothing is known here of how far the route got, so there is no "ran".
      return {500, R"({"outcome":"unknown","error":)" + json_string(error.what()) + "}\n"};
    }
  }

  std::string read_body(const Request& request, const httplib::ContentReader& reader, std::size_t max_body) {
    const auto too_large = [&] {
      return Refusal{413, "the body is larger than max_body, " + std::to_string(max_body) + " bytes"};
    };
    if (!same_ignoring_case(request.header("Content-Encoding").value_or("identity"), "identity")) {
      throw Refusal{415, "a Content-Encoding is not accepted; send the body uncompressed"};
    }
    const auto length = request.header("Content-Length");
    if (const auto coding = request.header("Transfer-Encoding")) {
      if (length || !same_ignoring_case(*coding, "chunked")) {
        throw Refusal{400, "send either a Content-Length or Transfer-Encoding: chunked"};
      }
    } else if (!length) {
      return {};
    } else {
      std::uint64_t size = 0;
      const char* const end = length->data() + length->size();
      const auto [stop, error] = std::from_chars(length->data(), end, size);
      if (stop != end || length->empty()) throw Refusal{400, "the Content-Length is not a number"};
      if (error != std::errc{} || size > max_body) throw too_large();
    }

    constexpr std::size_t smallest_chunk = 6;  // "1\r\nx\r\n"
    stream_->allow(max_body * smallest_chunk + 1024);
    constexpr std::string_view go_on = "HTTP/1.1 100 Continue\r\n\r\n";
    if (expects_continue_) stream_->write(go_on.data(), go_on.size());
    std::string body;
    bool fits = true;
    const bool whole = reader([&](const char* bytes, std::size_t size) {
      fits = size <= max_body - body.size();
      if (fits) body.append(bytes, size);
      return fits;
    });
    if (!fits || stream_->too_long()) throw too_large();
    if (stream_->too_slow()) throw Refusal{408, "the body did not arrive in time"};
    // The library takes a chunk that overruns its stated size for the end of the body.
    const bool ended = length || stream_->after_empty_line();
    if (!whole || !ended) throw Refusal{400, "the body is cut short, or its chunks are malformed"};
    return body;
  }

  const Route& route_;
  const platform::Event& interrupt_;
  // Of the request in hand.
  SocketStream* stream_ = nullptr;
  std::string path_;
  bool expects_continue_ = false;
};

Responder::Responder(const Route& route, const platform::Event& interrupt) {
  // The library's constructor has the whole process ignore SIGPIPE.
  platform::keeping_sigpipe([&] { server_ = std::make_unique<Server>(route, interrupt); });
}

Responder::~Responder() = default;

std::string Responder::respond(int socket, std::string_view received) {
  try {
    return server_->respond(socket, received);
  } catch (const Refusal& refusal) {
    return refusal.on_the_wire();
  }
}

}  // namespace tickferry::detail::http
