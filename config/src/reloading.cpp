#include "tickferry/detail/reloading.hpp"

#include <algorithm>
#include <array>

#include "report.hpp"
#include "schema.hpp"
#include "text.hpp"

namespace tickferry::detail {
namespace {

/// A key that is added to the schema needs a restart until it is listed here.
bool is_live(const std::string& table, const std::string& key) {
  constexpr std::array live_tables{"limits", "recording", "log"};
  constexpr std::array live_inspector_keys{"watchdog",  "show_addresses", "slow_drain",
                                           "slow_tick", "timeline",       "metric_types"};
  if (table.starts_with("sites.")) return key != "pool";
  if (table == "offload") return key != "threads";
  if (table == "inspector")
    return std::count(live_inspector_keys.begin(), live_inspector_keys.end(), key) != 0;
  return std::count(live_tables.begin(), live_tables.end(), table) != 0;
}

/// Leaves in both only the names that they share.
template <class Entries>
void check_same_names(const char* group, Entries& running, Entries& wanted, settings::Report& report) {
  const auto take_unshared = [&](Entries& from, const Entries& other, const char* message) {
    std::erase_if(from, [&](const auto& entry) {
      if (other.contains(entry.first)) return false;
      report.add(settings::dotted(group, entry.first), message);
      return true;
    });
  };
  take_unshared(wanted, running, "adding it needs a restart");
  take_unshared(running, wanted, "removing it needs a restart");
}

}  // namespace

void check_reloadable(Config running, Config wanted) {
  settings::Report report;
  check_same_names("pools", running.pools, wanted.pools, report);
  check_same_names("sites", running.sites, wanted.sites, report);
  check_same_names("listeners", running.listeners, wanted.listeners, report);
  running.packet_types = wanted.packet_types = {};
  // A send on a channel that is gone would throw, in the middle of a tick.
  if (wanted.limits.channels < running.limits.channels)
    report.add("limits.channels",
               "lowering it needs a restart; it is " + std::to_string(running.limits.channels));

  const std::vector<settings::Table> before = settings::tables_of(running);
  const std::vector<settings::Table> after = settings::tables_of(wanted);
  for (std::size_t table = 0; table < before.size(); ++table) {
    for (std::size_t key = 0; key < before[table].settings.size(); ++key) {
      const settings::Setting& setting = before[table].settings[key];
      if (is_live(before[table].path, setting.name) || setting.print() == after[table].settings[key].print())
        continue;
      report.add(
          settings::dotted(before[table].path, setting.name),
          "changing it needs a restart; it is " + (setting.print().empty() ? "not set" : setting.print()));
    }
  }
  report.throw_if_any({});
}

}  // namespace tickferry::detail
