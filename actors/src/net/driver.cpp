#include "net/driver.hpp"

#include <utility>

#include "tickferry/detail/batch.hpp"

namespace tickferry::detail {
namespace {

constinit const Component* linked_components = nullptr;

}  // namespace

// A frame has a header and a tag, and compression can make a batch larger. A raw one lacks its packet's
// length.
std::size_t largest_frame(Format format, std::size_t batch) noexcept {
  if (format != Format::raw) return batch + (batch / 4) + 128;
  std::size_t size = batch;
  while (size > 1 && varint_size(size) + size > batch) --size;
  return size;
}

Component::Component(std::string_view name, Make make) noexcept
    : name_{name}, make_{make}, next_{std::exchange(linked_components, this)} {}

Component::Make Component::find(std::string_view name) noexcept {
  for (const Component* each = linked_components; each != nullptr; each = each->next_) {
    if (each->name_ == name) return each->make_;
  }
  return nullptr;
}

}  // namespace tickferry::detail
