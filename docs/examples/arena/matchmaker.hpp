#pragma once
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <tickferry/token.hpp>

#include "protocol.hpp"

namespace arena {

/// Stands for your web service, which logs a player in and answers with a token. It shares a secret with the
/// server. A real one keeps that in a lasting file, and this one makes a new one for each run.
class Matchmaker {
 public:
  Matchmaker() {
    if (!std::filesystem::create_directory(folder_)) throw std::runtime_error{folder_.string() + " exists"};
    std::filesystem::permissions(folder_, std::filesystem::perms::owner_all);
    std::ofstream{key_file()} << random_digits(80);
  }
  Matchmaker(const Matchmaker&) = delete;
  Matchmaker& operator=(const Matchmaker&) = delete;
  ~Matchmaker() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] std::string key_file() const { return (folder_ / "token.key").string(); }

  /// It lets this player in, once.
  [[nodiscard]] std::string token_for(const std::string& player) const {
    return tickferry::TokenKey::load(key_file())
        .issue({.subject = player, .audience = audience, .lifetime = patience});
  }

 private:
  static std::string random_digits(std::size_t count) {
    std::random_device random;
    std::string digits(count, '0');
    for (char& digit : digits) digit = static_cast<char>('0' + (random() % 10));
    return digits;
  }

  std::filesystem::path folder_ = std::filesystem::temp_directory_path() / ("arena-" + random_digits(12));
};

}  // namespace arena
