#include "setting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <locale>
#include <sstream>
#include <utility>

#include "text.hpp"
#include "tickferry/detail/url.hpp"
#include "tickferry/identity.hpp"
#include "units.hpp"

namespace tickferry::settings {
namespace {

using Kind = Node::Kind;

std::string shown(const Node& node) { return node.kind == Kind::string ? excerpt(node.text) : node.text; }

std::string wrong_type(const Node& node) {
  if (node.kind == Kind::string) return shown(node) + " is text, the wrong type";
  return shown(node) + (node.kind == Kind::decimal ? " is a decimal, the wrong type" : " is the wrong type");
}

template <class Integer>
std::string range_fault(Integer value, Range range, const std::string& spelt) {
  if (std::cmp_less(value, range.least))
    return spelt + (std::cmp_less(value, 0) ? " is negative" : " is too small");
  return std::cmp_greater(value, range.most) ? spelt + " is too large" : "";
}

template <class Integer>
std::string store(std::int64_t value, Integer& field, const Node& node) {
  if (!std::in_range<Integer>(value)) return shown(node) + (value < 0 ? " is negative" : " is too large");
  field = static_cast<Integer>(value);
  return "";
}

std::string size_text(std::size_t size) {
  if (size == 0 || !std::in_range<std::int64_t>(size)) return std::to_string(size);
  const std::string spelt = format_amount(static_cast<std::int64_t>(size), Measure::bytes);
  return spelt.ends_with(" B") ? std::to_string(size) : in_quotes(spelt);
}

std::string time_text(Duration span) {
  return in_quotes(span == forever ? "forever" : format_amount(span.count(), Measure::nanoseconds));
}

std::string allowed_text(TextKind kind) {
  switch (kind) {
    case TextKind::name: return "a name in quotes";
    case TextKind::label: return "a name of 1 to 64 bytes, in quotes";
    case TextKind::path: return "the path of a file, in quotes";
    case TextKind::folder: return "the path of a folder, in quotes";
    case TextKind::address: return R"("HOST:PORT", "[IPV6]:PORT" or a port alone, from 0 to 65535)";
    case TextKind::addresses: return "addresses with spaces between them, all in one pair of quotes";
    case TextKind::url: return R"("SCHEME://HOST:PORT")";
    case TextKind::origins: return "origins with spaces between them, all in one pair of quotes";
    case TextKind::variable: return "the name of an environment variable: letters, digits and _";
    case TextKind::public_key: return "the public key that `tickferry keygen` printed, in quotes";
  }
  return "";
}

/// Paths, variables and keys are not echoed: a secret may have been pasted in their place.
std::string text_fault(const std::string& value, TextKind kind) {
  if (kind == TextKind::label) {
    if (value.empty() || value.size() > 64) return fmt::format("the name has {} bytes", value.size());
    return find_invalid_utf8(value) == std::string::npos ? "" : "the name is not UTF-8";
  }
  if (value.empty()) return "";
  if (kind == TextKind::address && !detail::parse_address(value))
    return excerpt(value) + " is not an address";
  if ((kind == TextKind::path || kind == TextKind::folder) && printable(value, value.size()) != value) {
    return "the path has a control character or is not UTF-8 (a path with \\ goes in 'single quotes')";
  }
  if (kind == TextKind::variable &&
      (!is_bare_key(value) || value.find('-') != std::string::npos || (value[0] >= '0' && value[0] <= '9'))) {
    return "this is not a variable's name";
  }
  try {
    if (kind == TextKind::public_key) PublicKey::parse(value);
    if (kind == TextKind::url) detail::Url::parse(value);
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "";
}

}  // namespace

Setting flag(std::string name, bool& field) {
  return {
      .name = std::move(name),
      .allowed = "true or false, without quotes",
      .read = [&field](const Node& node) -> std::string {
        if (node.kind != Kind::boolean) return wrong_type(node);
        field = node.text == "true";
        return "";
      },
      .check = [] { return std::string{}; },
      .print = [&field] { return field ? "true" : "false"; },
  };
}

template <class Integer>
Setting count(const std::string& name, Integer& field, Range range) {
  return {
      .name = name,
      .allowed = fmt::format("a whole number from {} to {}", range.least, range.most),
      .read =
          [&field](const Node& node) {
            if (node.kind == Kind::integer) return store(std::stoll(node.text), field, node);
            const bool digits =
                !node.text.empty() && node.text.find_first_not_of("0123456789") == std::string::npos;
            return wrong_type(node) + (digits ? " (remove the quotes)" : "");
          },
      .check = [&field, range] { return range_fault(field, range, std::to_string(field)); },
      .print = [&field] { return std::to_string(field); },
  };
}
template Setting count(const std::string&, std::size_t&, Range);
template Setting count(const std::string&, std::uint32_t&, Range);
template Setting count(const std::string&, int&, Range);

Setting share(std::string name, double& field) {
  return {
      .name = std::move(name),
      .allowed = "a number from 0 to 1 without quotes, such as 0.05 for 5%",
      .read = [&field](const Node& node) -> std::string {
        if (node.kind != Kind::decimal && node.kind != Kind::integer) return wrong_type(node);
        std::istringstream digits{node.text};
        digits.imbue(std::locale::classic());  // the host's may have a decimal comma
        return digits >> field ? "" : shown(node) + " is out of range";
      },
      .check = [&field] { return field >= 0 && field <= 1 ? "" : fmt::format("{} is out of range", field); },
      .print = [&field] { return fmt::format("{}", field); },
  };
}

Setting size(std::string name, std::size_t& field, Range range) {
  return {
      .name = std::move(name),
      .allowed = "a size from " + in_quotes(format_amount(range.least, Measure::bytes)) + " to " +
                 in_quotes(format_amount(range.most, Measure::bytes)),
      .read =
          [&field](const Node& node) {
            if (node.kind != Kind::string && node.kind != Kind::integer) return wrong_type(node);
            const Amount amount = parse_amount(node.text, Measure::bytes);
            return amount.fault.empty() ? store(amount.value, field, node) : shown(node) + ' ' + amount.fault;
          },
      .check = [&field, range] { return range_fault(field, range, size_text(field)); },
      .print = [&field] { return size_text(field); },
  };
}

template <class Field>
Setting time(const std::string& name, Field& field, TimeRange range) {
  const auto value = [&field, range] { return std::optional<Duration>{field}.value_or(range.least); };
  return {
      .name = name,
      .allowed = "a time from " + time_text(range.least) + " to " + time_text(range.most) +
                 (range.or_forever ? ", or \"forever\"" : ""),
      .read = [&field](const Node& node) -> std::string {
        if (node.kind != Kind::string && node.kind != Kind::integer && node.kind != Kind::decimal) {
          return wrong_type(node);
        }
        if (lower_case(trim(node.text)) == "forever") {
          field = forever;
          return "";
        }
        const Amount amount = parse_amount(node.text, Measure::nanoseconds);
        if (!amount.fault.empty()) return shown(node) + ' ' + amount.fault;
        field = Duration{amount.value};
        return "";
      },
      .check = [value, range]() -> std::string {
        if (value() == forever && range.or_forever) return "";
        return range_fault(value().count(), {range.least.count(), range.most.count()}, time_text(value()));
      },
      .print = [&field, value] { return std::optional<Duration>{field} ? time_text(value()) : ""; },
  };
}
template Setting time(const std::string&, Duration&, TimeRange);
template Setting time(const std::string&, std::optional<Duration>&, TimeRange);

Setting text(std::string name, std::string& field, TextKind kind) {
  return {
      .name = std::move(name),
      .allowed = allowed_text(kind),
      .read = [&field, kind](const Node& node) -> std::string {
        const bool port = kind == TextKind::address && node.kind == Kind::integer;
        if (node.kind != Kind::string && !port) return "the value is the wrong type";
        field = node.text;
        return "";
      },
      .check = [&field, kind] { return text_fault(field, kind); },
      .print = [&field] { return in_quotes(field); },
  };
}

Setting choice(std::string name, const std::vector<std::string>& words,
               const std::function<std::optional<std::size_t>()>& get,
               const std::function<void(std::size_t)>& set) {
  std::vector<std::string> spelt(words.size());
  std::transform(words.begin(), words.end(), spelt.begin(), in_quotes);
  return {
      .name = std::move(name),
      .allowed = one_of(spelt),
      .read = [words, set](const Node& node) -> std::string {
        if (node.kind != Kind::string) return wrong_type(node);
        if (const auto found = std::find(words.begin(), words.end(), node.text); found != words.end()) {
          set(static_cast<std::size_t>(found - words.begin()));
          return "";
        }
        const std::string meant = nearest(node.text, words);
        return shown(node) + " is unknown" +
               (meant.empty() ? "" : " (did you mean " + in_quotes(meant) + "?)");
      },
      .check =
          [get, known = words.size()] {
            const std::size_t index = get().value_or(0);
            return index < known ? "" : fmt::format("the value {} is unknown", index);
          },
      .print =
          [get, spelt] {
            const std::optional<std::size_t> index = get();
            if (!index) return std::string{};
            return *index < spelt.size() ? spelt[*index] : std::to_string(*index);
          },
  };
}

}  // namespace tickferry::settings
