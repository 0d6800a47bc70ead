#pragma once
#include <stdexcept>
#include <string>

namespace tickferry::detail::authority {

/// Why an offer or a Login is not accepted. Its text goes to the client and the log, so it quotes no input.
struct Refusal : std::runtime_error {
  explicit Refusal(const std::string& why, bool not_its_fault = false)
      : std::runtime_error{why}, try_later{not_its_fault} {}

  static Refusal for_now(const std::string& why) { return Refusal{why, true}; }

  bool try_later;
};

}  // namespace tickferry::detail::authority
