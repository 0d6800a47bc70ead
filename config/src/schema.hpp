#pragma once
// The one description of every key. Reading, validation and printing all follow it.
#include <cstdint>
#include <string>
#include <vector>

#include "setting.hpp"
#include "tickferry/config.hpp"
#include "tickferry/detail/format.hpp"

namespace tickferry::settings {

inline constexpr std::int64_t most_pool_threads = 256;
inline constexpr std::int64_t packet_type_count = detail::packet_type_count;

struct Table {
  std::string path;  ///< Dotted, such as "sites.main".
  std::vector<Setting> settings;
  std::vector<Table> inner{};  ///< Such as "listeners.players.simulate". tables_of() lists these too.
};

/// Each result is bound to its argument, which must outlive it.
std::vector<Table> tables_of(Config& config);
Table pool_table(const std::string& name, PoolConfig& pool);
Table site_table(const std::string& name, SiteConfig& site);
Table listener_table(const std::string& name, ListenerConfig& listener);
Table simulation_table(std::string path, LinkSimulation& link, Side side);
Setting packet_type_name(std::uint16_t type, std::string& name);

}  // namespace tickferry::settings
