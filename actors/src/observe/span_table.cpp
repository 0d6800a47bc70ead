#include "observe/span_table.hpp"

#include "support/log.hpp"

namespace tickferry::detail {
namespace {

constexpr std::size_t longest_span_name = 128;

}  // namespace

SpanKind::SpanKind(std::string_view given) : key{given}, name{printable(given, longest_span_name)} {}

SpanKind& SpanTable::add(std::string_view name, SpanKind*& slot) {
  const std::size_t count = count_.load(std::memory_order_relaxed);
  if (count == most || name.empty() || name.size() > longest_span_name) return *kinds_.front();
  kinds_[count] = std::make_unique<SpanKind>(name);
  count_.store(count + 1, std::memory_order_release);
  return *(slot = kinds_[count].get());
}

}  // namespace tickferry::detail
