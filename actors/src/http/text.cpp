#include "http/text.hpp"

#include <fmt/core.h>

#include <boost/beast/core/string.hpp>
#include <nlohmann/json.hpp>

namespace tickferry::detail::http {

bool same_ignoring_case(std::string_view first, std::string_view second) {
  return boost::beast::iequals({first.data(), first.size()}, {second.data(), second.size()});
}

std::string json_line(const nlohmann::ordered_json& value) {
  return value.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
}

std::optional<std::string> json_fault(std::string_view text, std::size_t max_depth) {
  // The parser would take a zero byte for the end and skip a mark; the text's next reader may do neither.
  if (text.find('\0') != std::string_view::npos)
    return "it has a zero byte, as UTF-16 does; JSON must be UTF-8";
  if (text.starts_with(byte_order_mark)) return "it has a stray byte order mark";
  using nlohmann::json;
  const auto keep_nothing = [&](int depth, json::parse_event_t event, json& /*value*/) {
    const bool opens =
        event == json::parse_event_t::object_start || event == json::parse_event_t::array_start;
    if (opens && static_cast<std::size_t>(depth) >= max_depth)
      throw std::length_error{fmt::format("it is nested deeper than max_depth, {}", max_depth)};
    return false;
  };
  try {
    [[maybe_unused]] const json nothing = json::parse(text, keep_nothing);
    return std::nullopt;
  } catch (const std::length_error& error) {
    return error.what();
  } catch (const json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.KIND] words"
    return printable(trim(message.substr(message.find(']') + 1)), 256);
  }
}

}  // namespace tickferry::detail::http
