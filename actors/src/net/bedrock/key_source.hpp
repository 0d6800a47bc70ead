#pragma once
#include <functional>
#include <string>

#include "tickferry/config.hpp"

namespace tickferry::detail::authority {

/// Where the text of the issuer's key set comes from.
struct KeySource {
  /// The callback if there is one, or else the file, or else the URL. It fetches nothing. Throws
  /// std::runtime_error if the file or the URL is of no use.
  static KeySource of(const BedrockConfig& config, std::function<std::string()> callback);

  std::string name;  // for the log
  /// It may block and throw. It should do the latter soon after `give_up` says so.
  std::function<std::string(const std::function<bool()>& give_up)> read;
  bool is_default = false;  // Mojang's service, which the host has not named
};

}  // namespace tickferry::detail::authority
