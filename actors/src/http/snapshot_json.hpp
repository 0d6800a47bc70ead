#pragma once
#include <string>
#include <string_view>

#include "tickferry/snapshot.hpp"

namespace tickferry::detail::http {

/// One line of ASCII, with its newline.
std::string snapshot_to_json(const Snapshot& snapshot);
std::string recording_to_json(const RecordingSnapshot& recording);

/// Skips unknown fields and leaves absent ones at zero, so that versions can differ.
/// Throws std::runtime_error, naming the field, for text that is not a snapshot.
Snapshot snapshot_from_json(std::string_view text);

}  // namespace tickferry::detail::http
