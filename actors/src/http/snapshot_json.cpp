#include "http/snapshot_json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <type_traits>

#include "http/text.hpp"
#include "tickferry/detail/snapshot_fields.hpp"

namespace tickferry::detail::http {
namespace {

using nlohmann::json;

constexpr std::size_t max_snapshot_depth = 16;
// An empty object takes three bytes of text, and hundreds once it is read.
constexpr std::ptrdiff_t max_objects = 1'000'000;

template <class T>
nlohmann::ordered_json to_json(const T& value) {
  if constexpr (std::is_same_v<T, std::string> || std::is_arithmetic_v<T>) {
    return value;
  } else if constexpr (Described<T>) {
    nlohmann::ordered_json object;
    for_each_field(value, [&](const char* name, const auto& member) { object[name] = to_json(member); });
    return object;
  } else {
    auto list = nlohmann::ordered_json::array();
    for (const auto& element : value) list.push_back(to_json(element));
    return list;
  }
}

void require(bool holds, const char* field, const char* kind) {
  if (!holds) throw std::runtime_error{std::string{"not a snapshot: "} + field + " should hold " + kind};
}

template <class T>
void read(const json& source, const char* field, T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    require(source.is_string(), field, "text");
    source.get_to(value);
  } else if constexpr (std::is_same_v<T, double>) {
    require(source.is_number(), field, "a number");
    source.get_to(value);
  } else if constexpr (std::is_same_v<T, std::uint64_t>) {
    require(source.is_number_unsigned(), field, "a count");
    source.get_to(value);
  } else if constexpr (Described<T>) {
    require(source.is_object(), field, "an object");
    for_each_field(value, [&](const char* name, auto& member) {
      if (const auto found = source.find(name); found != source.end()) read(*found, name, member);
    });
  } else {
    require(source.is_array(), field, "a list");
    for (const json& element : source) read(element, field, value.emplace_back());
  }
}

}  // namespace

std::string snapshot_to_json(const Snapshot& snapshot) { return json_line(to_json(snapshot)); }

std::string recording_to_json(const RecordingSnapshot& recording) { return json_line(to_json(recording)); }

Snapshot snapshot_from_json(std::string_view text) {
  text = without_bom(text);
  if (const auto fault = json_fault(text, max_snapshot_depth))
    throw std::runtime_error{"not a snapshot: " + *fault};
  require(std::count(text.begin(), text.end(), '{') <= max_objects, "it", "at most a million objects");
  const json document = json::parse(text);
  require(document.contains("uptime_seconds"), "it", "uptime_seconds");
  Snapshot snapshot;
  read(document, "it", snapshot);
  return snapshot;
}

}  // namespace tickferry::detail::http
