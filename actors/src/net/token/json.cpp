#include "net/token/json.hpp"

#include <algorithm>
#include <cmath>
#include <string>

namespace tickferry::detail::token {
namespace {

/// Keeps nothing. The parser's own callback would tell the depth too, but takes quadratic time over an array.
class DepthGauge final : public Json::json_sax_t {
 public:
  bool null() override { return value(); }
  bool boolean(bool /*value*/) override { return value(); }
  bool number_integer(number_integer_t /*value*/) override { return value(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return value(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return value(); }
  bool string(string_t& /*value*/) override { return value(); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool key(string_t& /*name*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return depth_++ <= deepest_json; }
  bool start_array(std::size_t /*size*/) override { return value() && ++depth_ != 0; }
  bool end_object() override { return depth_-- != 0; }
  bool end_array() override { return depth_-- != 0; }
  bool parse_error(std::size_t /*at*/, const std::string& /*text*/, const Json::exception& /*why*/) override {
    return false;
  }

 private:
  [[nodiscard]] bool value() const noexcept { return depth_ != 0 && depth_ <= deepest_json; }

  int depth_ = 0;
};

}  // namespace

bool is_object(std::string_view text) {
  DepthGauge gauge;
  // The parser would stop at a zero byte, and overlook what follows.
  return text.find('\0') == std::string_view::npos && Json::sax_parse(text, &gauge);
}

std::optional<Json> parse_object(std::string_view text) {
  if (!is_object(text)) return std::nullopt;
  return std::optional<Json>{std::in_place, Json::parse(text)};
}

const Json& member(const Json& object, const char* name) {
  static const Json absent;
  const auto found = object.find(name);
  return found == object.end() ? absent : *found;
}

std::string_view text_in(const Json& value) noexcept {
  const auto* const text = value.get_ptr<const std::string*>();
  return text != nullptr ? std::string_view{*text} : std::string_view{};
}

bool is_time(const Json& value) {
  // The end of the year 9999. A time in milliseconds is later, and its token would never expire.
  constexpr double latest_time = 253'402'300'799;
  return value.is_number() && std::abs(value.get<double>()) <= latest_time;
}

bool names(const Json& audiences, std::string_view audience) {
  const auto is_it = [&](const Json& each) { return each.is_string() && text_in(each) == audience; };
  return audiences.is_array() ? std::any_of(audiences.begin(), audiences.end(), is_it) : is_it(audiences);
}

}  // namespace tickferry::detail::token
