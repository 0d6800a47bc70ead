#include "net/driver.hpp"

#include <utility>

namespace tickferry::detail {
namespace {

constinit const Component* linked_components = nullptr;

}  // namespace

Component::Component(std::string_view name, Make make) noexcept
    : name_{name}, make_{make}, next_{std::exchange(linked_components, this)} {}

Component::Make Component::find(std::string_view name) noexcept {
  for (const Component* each = linked_components; each != nullptr; each = each->next_) {
    if (each->name_ == name) return each->make_;
  }
  return nullptr;
}

}  // namespace tickferry::detail
