#include "platform/roots.hpp"

namespace tickferry::detail::platform {

std::optional<std::vector<std::string>> root_certificates() { return std::nullopt; }

}  // namespace tickferry::detail::platform
