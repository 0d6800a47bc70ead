#pragma once
#include <optional>
#include <string>
#include <vector>

namespace tickferry::detail::platform {

/// The authorities that the system trusts, in DER. Nothing where OpenSSL finds them by itself. Any thread.
std::optional<std::vector<std::string>> root_certificates();

}  // namespace tickferry::detail::platform
