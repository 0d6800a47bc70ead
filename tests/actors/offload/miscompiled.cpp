// GCC 12 would miscompile the first of these, so that one must draw a warning there, and no other.
#include <functional>
#include <string>

#include "tickferry/runtime.hpp"
#include "tickferry/task.hpp"

int length_of(const std::string& name);

tickferry::Task<> await_in_each_way(tickferry::Endpoint& game, std::string name) {
  using tickferry::forever;
  (void)co_await game.offload([name] { return length_of(name); }, forever);

  const auto ticket = game.offload([name] { return length_of(name); }, forever);
  (void)co_await ticket;
  (void)co_await game.offload([size = name.size()] { return size; }, forever);
  (void)co_await game.offload(std::bind_front(length_of, name), forever);
}
