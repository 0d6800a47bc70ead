#include <iomanip>
#include <sstream>
#include <type_traits>
#include <utility>

#include "render.hpp"
#include "support/log.hpp"
#include "tickferry/detail/snapshot_fields.hpp"

namespace tickferry::cli {
namespace {

template <class T>
void write_fields(std::ostream& out, const T& object, std::string first_indent, const std::string& indent);

template <class T>
void write_value(std::ostream& out, const T& value, const std::string& indent) {
  if constexpr (std::is_same_v<T, std::string>) {
    out << (value.empty() ? "" : " ") << detail::printable(value) << '\n';
  } else if constexpr (std::is_floating_point_v<T>) {
    // Six digits would round a date to hours. Thirteen keep its milliseconds.
    out << ' ' << std::setprecision(value < 999'999.5 ? 6 : 13) << value << '\n';
  } else if constexpr (std::is_arithmetic_v<T>) {
    out << ' ' << value << '\n';
  } else if constexpr (detail::Described<T>) {
    out << '\n';
    write_fields(out, value, indent + "  ", indent + "  ");
  } else {
    out << (value.empty() ? " none\n" : "\n");
    for (const auto& element : value) write_fields(out, element, indent + "  - ", indent + "    ");
  }
}

template <class T>
void write_fields(std::ostream& out, const T& object, std::string first_indent, const std::string& indent) {
  detail::for_each_field(object, [&](const char* name, const auto& value) {
    out << std::exchange(first_indent, indent) << name << ':';
    write_value(out, value, indent);
  });
}

}  // namespace

std::string render_fields(const Snapshot& snapshot) {
  std::ostringstream out;
  write_fields(out, snapshot, "", "");
  return out.str();
}

}  // namespace tickferry::cli
