#pragma once
#include <string_view>

#include "http/message.hpp"
#include "runtime/runtime_state.hpp"

namespace tickferry::detail::http {

inline constexpr std::string_view recordings_path = "/recordings/";

/// `POST` and `DELETE /recordings/CONNECTION`. Any thread.
Response answer_recording(RuntimeState& runtime, const Request& request);

}  // namespace tickferry::detail::http
