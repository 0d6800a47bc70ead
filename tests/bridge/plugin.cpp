// A plugin with its own copy of the bridge, which owner_test.cpp loads and unmaps.
#include "bridge/plugin.hpp"

#include <optional>

#include "tickferry/task.hpp"

namespace {

using namespace tickferry;
using namespace tickferry::test;

struct Private {
  using Reply = std::shared_ptr<int>;
  std::shared_ptr<int> payload;
  bool operator==(const Private&) const = default;
};

std::optional<Owner> owner;

std::shared_ptr<int> counted(PluginHost& host) {
  host.live_objects += 1;
  return {&host.live_objects, [](int* count) { *count -= 1; }};
}

}  // namespace

void plugin_load(PluginHost& host) {
  Owner& self = owner.emplace(*host.site);
  self.handle<Ask>([&host, held = counted(host)](Ask) { return counted(host); });
  self.handle<AskLater>([&host](AskLater, Promise<int> later) { host.promises.push_back(std::move(later)); });
  self.handle<Private>([](Private message) { return std::move(message.payload); });
  (void)self.request_once("key", Private{counted(host)}, forever);
  host.tickets.push_back(self.post([&host] { return counted(host); }));
}

void plugin_queue_work(PluginHost& host) {
  if (!owner) return;
  const auto job = [held = counted(host)] { return held; };
  const auto continuation = [held = counted(host)](const Status&) {};
  owner->post(job).cancel();
  host.tickets.push_back(owner->post(job));
  host.tickets.back().then(continuation);
  (void)host.tickets.front().then_on_game_thread(continuation);
  (void)owner->post(job, forever, {.extra_bytes = SIZE_MAX}).then_on_game_thread(continuation);
}

void plugin_spawn_tasks(PluginHost& host, DrainSite& other) {
  for (DrainSite* awaited : {host.site, &other}) {
    owner->spawn([awaited, held = counted(host)]() -> Task<> {
      for (;;) (void)co_await awaited->request(AskLater{}, std::chrono::hours{1});
    });
  }
}

bool plugin_is_on_game_thread(const PluginHost& host) { return host.site->on_game_thread(); }

bool plugin_unload() {
  const bool finished = owner && owner->revoke();
  owner.reset();
  return finished;
}
