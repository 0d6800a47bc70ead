#pragma once
// Stands for your database, in which one server at a time has a player's state checked out. Here that state
// is a count, and a record is a file. A real game would keep such calls off its game thread.
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

namespace records {

/// Nothing while another server has it.
inline std::optional<std::uint64_t> check_out(const std::string& player) {
  std::error_code absent;
  std::filesystem::rename(player + ".free", player + ".taken", absent);
  std::uint64_t count = 0;
  if (absent || !(std::ifstream{player + ".taken"} >> count)) return std::nullopt;
  return count;
}

inline void check_in(const std::string& player, std::uint64_t count) {
  std::ofstream{player + ".taken"} << count;
  std::filesystem::rename(player + ".taken", player + ".free");
}

}  // namespace records
