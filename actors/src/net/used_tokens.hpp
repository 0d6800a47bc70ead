#pragma once

namespace tickferry::detail {

/// The tokens that a runtime's listeners have let in, until each has expired. Any thread.
class UsedTokens {};

}  // namespace tickferry::detail
