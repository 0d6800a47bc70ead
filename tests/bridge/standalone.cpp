// A whole host that links the bridge and nothing else.
#include <atomic>
#include <thread>

#include "tickferry/drain_site.hpp"

namespace {

struct Heal {
  using Reply = int;
  int points;
};

constinit tickferry::DrainSite site;

}  // namespace

int main() {
  int health = 10;
  tickferry::Owner plugin{site};
  plugin.handle<Heal>([&](const Heal& heal) { return health += heal.points; });

  std::atomic<bool> answered{false};
  bool healed = false;
  std::thread caller{[&] {
    const auto reply = site.request(Heal{.points = 5}, std::chrono::seconds{60}).wait();
    healed = reply && reply.value() == 15;
    answered = true;
  }};
  while (!answered) {
    site.drain();
    std::this_thread::yield();
  }
  caller.join();
  return healed && plugin.revoke() ? 0 : 1;
}
