#pragma once
// What the test plugin and its host share.
#include <memory>
#include <vector>

#include "tickferry/drain_site.hpp"

namespace tickferry::test {

/// The plugin answers with an object whose deleter is the plugin's code.
struct Ask {
  using Reply = std::shared_ptr<int>;
};

/// The plugin keeps the promise.
struct AskLater {
  using Reply = int;
};

struct PluginHost {
  DrainSite* site = nullptr;
  int live_objects = 0;  // of the plugin's types
  std::vector<Ticket<std::shared_ptr<int>>> tickets{};
  std::vector<Promise<int>> promises{};
};

}  // namespace tickferry::test

extern "C" {
void plugin_load(tickferry::test::PluginHost& host);
/// Leaves a job of every kind behind: waiting, cancelled and refused, with continuations.
void plugin_queue_work(tickferry::test::PluginHost& host);
/// Each waits for an AskLater: one on the plugin's site, and one on `other`.
void plugin_spawn_tasks(tickferry::test::PluginHost& host, tickferry::DrainSite& other);
bool plugin_is_on_game_thread(const tickferry::test::PluginHost& host);
bool plugin_unload();
}
