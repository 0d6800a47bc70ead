#include "http/request_reader.hpp"

#include <fmt/core.h>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <charconv>
#include <cstdint>

#include "http/text.hpp"

namespace tickferry::detail::http {
namespace {

using ParseError = boost::beast::http::error;

constexpr std::size_t max_head_bytes = 32 << 10;
constexpr std::size_t max_target_bytes = 8 << 10;
constexpr std::size_t npos = std::string_view::npos;

Refusal malformed() {
  return {400, "the request is malformed; this listener speaks HTTP without TLS, in lines that end in CR LF"};
}

Refusal bad_framing() {
  return {400, "send either one Content-Length that is a number, or Transfer-Encoding: chunked"};
}

/// `rest` starts at the header line that the parser refused.
Refusal head_refusal(boost::system::error_code error, std::string_view rest) {
  if (error != ParseError::bad_content_length && error != ParseError::bad_transfer_encoding)
    return malformed();
  const std::string_view value = trimmed(rest.substr(rest.find(':') + 1));
  std::uint64_t length = 0;
  if (std::from_chars(value.data(), value.data() + value.size(), length).ec != std::errc::result_out_of_range)
    return bad_framing();
  return {413, "the body is larger than any max_body"};
}

/// Removes from `text` what is before `separator`, and that too.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

std::string percent_decoded(std::string_view text, char plus_means) {
  std::string decoded;
  for (; !text.empty(); text.remove_prefix(1)) {
    std::uint8_t byte = 0;
    const bool escaped = text.size() >= 3 && text[0] == '%' &&
                         std::from_chars(&text[1], &text[1] + 2, byte, 16).ptr == &text[1] + 2;
    decoded += escaped ? static_cast<char>(byte) : text[0] == '+' ? plus_means : text[0];
    if (escaped) text.remove_prefix(2);
  }
  return decoded;
}

void set_target(Request& request, std::string_view target) {
  if (target.size() > max_target_bytes) throw Refusal{414, "the path and query exceed 8 KiB"};
  target = target.substr(0, target.find('#'));
  request.path = percent_decoded(take_until(target, '?'), '+');
  while (!target.empty()) {
    std::string_view parameter = take_until(target, '&');
    const std::string name = percent_decoded(take_until(parameter, '='), ' ');
    if (!name.empty()) request.parameters.emplace(name, percent_decoded(parameter, ' '));
  }
}

}  // namespace

struct RequestReader::Parser : boost::beast::http::request_parser<boost::beast::http::string_body> {};

RequestReader::RequestReader() : parser_{std::make_unique<Parser>()} {
  parser_->header_limit(max_head_bytes);
  parser_->body_limit(UINT64_MAX);  // only the route knows it
}

RequestReader::~RequestReader() = default;

std::optional<Request> RequestReader::read_head(std::string_view bytes) {
  const std::string_view head = std::string_view{unparsed_ += bytes}.substr(0, max_head_bytes);
  if (head.find("\r\n\r\n") == npos) {
    if (head.size() == max_head_bytes) throw Refusal{431, "the request line and headers exceed 32 KiB"};
    if (head.starts_with('\x16') || head.find("\n\n") != npos) throw malformed();  // no end would come
    return std::nullopt;
  }
  boost::system::error_code error;
  unparsed_.erase(0, parser_->put(boost::asio::buffer(head.data(), head.size()), error));
  if (error) throw head_refusal(error, unparsed_);

  const auto& parsed = parser_->get();
  Request request{.method = std::string{parsed.method_string()}};
  set_target(request, std::string{parsed.target()});
  for (const auto& field : parsed) request.headers.emplace_back(field.name_string(), field.value());
  if (parsed.version() != 10 && !request.header("Host")) throw Refusal{400, "there is no Host header"};
  return request;
}

bool RequestReader::expect_body(const Request& request, std::size_t max_body) {
  max_body_ = max_body;
  if (!same_ignoring_case(request.header("Content-Encoding").value_or("identity"), "identity"))
    throw Refusal{415, "a Content-Encoding is not accepted; send the body uncompressed"};
  const bool has_length = request.header("Content-Length").has_value();
  const auto coding = request.header("Transfer-Encoding");
  if (coding && (has_length || !same_ignoring_case(*coding, "chunked"))) throw bad_framing();
  if (parser_->content_length().value_or(0) > max_body) throw too_large();
  parser_->body_limit(max_body);
  return !parser_->is_done() && request.header("Expect");
}

std::optional<std::string> RequestReader::read_body(std::string_view bytes) {
  constexpr std::size_t smallest_chunk = 6;  // "1\r\nx\r\n"
  body_bytes_ += bytes.size();
  std::string_view rest = unparsed_ += bytes;
  boost::system::error_code error;
  while (!parser_->is_done() && !rest.empty() && !error)
    rest.remove_prefix(parser_->put(boost::asio::buffer(rest.data(), rest.size()), error));
  if (parser_->is_done()) return std::move(parser_->get().body());
  if (error && error != ParseError::need_more)
    throw error == ParseError::body_limit ? too_large() : broken_body();
  if (rest.size() > max_head_bytes || body_bytes_ > max_body_ * smallest_chunk + 1024) throw too_large();
  unparsed_.erase(0, unparsed_.size() - rest.size());
  return std::nullopt;
}

Refusal RequestReader::too_large() const {
  return {413, fmt::format("the body is larger than max_body, {} bytes", max_body_)};
}

}  // namespace tickferry::detail::http
