#pragma once
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "http/message.hpp"

namespace tickferry::detail::http {

/// Turns one client's bytes into a request, within the limits. It has no socket. One thread at a time; each
/// call throws a Refusal for bytes that it will not take.
class RequestReader {
 public:
  RequestReader();
  ~RequestReader();

  /// Nothing until the head is whole.
  std::optional<Request> read_head(std::string_view bytes);
  /// After the head, and before read_body(). True if the client waits for "100 Continue".
  bool expect_body(const Request& request, std::size_t max_body);
  /// Nothing until the body is whole. It may have come with the head, so call it first with no bytes.
  std::optional<std::string> read_body(std::string_view bytes);

  static Refusal broken_body() { return {400, "the body is cut short, or its chunks are malformed"}; }

 private:
  struct Parser;

  [[nodiscard]] Refusal too_large() const;

  std::unique_ptr<Parser> parser_;
  std::string unparsed_;
  std::size_t max_body_ = 0;
  std::size_t body_bytes_ = 0;  // as sent, with the chunks' framing
};

}  // namespace tickferry::detail::http
