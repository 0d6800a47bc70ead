#include "http/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/beast/core/string.hpp>
#include <nlohmann/json.hpp>

#include "support/log.hpp"

namespace tickferry::detail::http {
namespace {

using nlohmann::json;

class JsonChecker final : public json::json_sax_t {
 public:
  explicit JsonChecker(std::size_t max_depth) : max_depth_{max_depth} {}

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool key(string_t&) override { return true; }
  bool start_object(std::size_t) override { return enter(); }
  bool start_array(std::size_t) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool parse_error(std::size_t, const std::string&, const json::exception& error) override {
    const std::string_view message = error.what();  // "[json.exception.KIND] words"
    fault = printable(trimmed(message.substr(message.find(']') + 1)), 256);
    return false;
  }

  std::optional<std::string> fault;

 private:
  bool enter() {
    if (++depth_ > max_depth_) fault = fmt::format("it is nested deeper than max_depth, {}", max_depth_);
    return !fault;
  }
  bool leave() {
    --depth_;
    return true;
  }

  std::size_t max_depth_;
  std::size_t depth_ = 0;
};

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

bool same_ignoring_case(std::string_view first, std::string_view second) {
  return boost::beast::iequals({first.data(), first.size()}, {second.data(), second.size()});
}

std::string json_line(const nlohmann::ordered_json& value) {
  return value.dump(-1, ' ', true, json::error_handler_t::replace) + '\n';
}

std::optional<std::string> json_fault(std::string_view text, std::size_t max_depth) {
  // The parser would take a zero byte for the end and skip a mark; the text's next reader may do neither.
  if (text.find('\0') != std::string_view::npos)
    return "it has a zero byte, as UTF-16 does; JSON must be UTF-8";
  if (text.starts_with(byte_order_mark)) return "it has a stray byte order mark";
  JsonChecker checker{max_depth};
  json::sax_parse(text, &checker);
  return checker.fault;
}

}  // namespace tickferry::detail::http
