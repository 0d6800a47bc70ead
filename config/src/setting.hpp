#pragma once
// The kinds of value that a key can have. Each knows how to read, check and print itself.
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "document.hpp"
#include "tickferry/clock.hpp"
#include "tickferry/defaulted.hpp"

namespace tickferry::settings {

/// One key, bound to a field that must outlive it. A fault is the start of a message; empty means none.
struct Setting {
  std::string name;
  std::string allowed;                           ///< Such as "a whole number from 1 to 12".
  std::function<std::string(const Node&)> read;  ///< Stores a value of the right type, or gives a fault.
  std::function<std::string()> check;            ///< The fault of the stored value.
  std::function<std::string()> print;            ///< As TOML. Empty for a choice that was not made.

  [[nodiscard]] std::string explain(const std::string& fault) const {
    return fault + "; expected " + allowed;
  }
};

struct Range {
  std::int64_t least;
  std::int64_t most;
};

struct TimeRange {
  Duration least;
  Duration most;
  bool or_forever = false;
};

enum class TextKind : std::uint8_t {
  name,
  label,
  path,
  folder,
  address,
  addresses,
  url,
  origins,
  variable,
  public_key
};

Setting flag(std::string name, bool& field);
/// `Integer` is std::size_t, std::uint32_t or int.
template <class Integer>
Setting count(const std::string& name, Integer& field, Range range);
/// From 0 to 1.
Setting share(std::string name, double& field);
Setting size(std::string name, std::size_t& field, Range range);
/// `Field` is a Duration, or an optional one.
template <class Field>
Setting time(const std::string& name, Field& field, TimeRange range);
Setting text(std::string name, std::string& field, TextKind kind);

/// An enum whose values, counted from 0, are spelt `words`. `get` gives nothing while it is unset.
Setting choice(std::string name, const std::vector<std::string>& words,
               const std::function<std::optional<std::size_t>()>& get,
               const std::function<void(std::size_t)>& set);

template <class Enum>
Setting choice(std::string name, Enum& field, const std::vector<std::string>& words) {
  return choice(
      std::move(name), words, [&field] { return static_cast<std::size_t>(field); },
      [&field](std::size_t index) { field = static_cast<Enum>(index); });
}

template <class Enum>
Setting choice(std::string name, std::optional<Enum>& field, const std::vector<std::string>& words) {
  return choice(
      std::move(name), words,
      [&field] { return field ? std::optional{static_cast<std::size_t>(*field)} : std::nullopt; },
      [&field](std::size_t index) { field = static_cast<Enum>(index); });
}

template <class Enum, Enum Default>
Setting choice(std::string name, Defaulted<Enum, Default>& field, const std::vector<std::string>& words) {
  return choice(
      std::move(name), words,
      [&field] {
        return field.is_set() ? std::optional{static_cast<std::size_t>(Enum{field})} : std::nullopt;
      },
      [&field](std::size_t index) { field = static_cast<Enum>(index); });
}

}  // namespace tickferry::settings
