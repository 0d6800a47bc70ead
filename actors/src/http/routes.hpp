#pragma once
// The routes that keep no state of their own. Any thread.
#include "http/message.hpp"

namespace tickferry::detail {
struct RuntimeState;
}

namespace tickferry::detail::http {

class HistoryRoute;

inline constexpr const char* health_path = "/healthz";
inline constexpr std::string_view recordings_path = "/recordings/";

/// `GET /`, `/snapshot`, `/history`, `/metrics`, `/timeline` and `/healthz`.
Response answer_inspection(RuntimeState& runtime, const HistoryRoute& history, const Request& request);
/// In Chrome's trace event format, which Perfetto opens.
Response answer_timeline(RuntimeState& runtime, const Request& request);
/// `POST` and `DELETE /recordings/CONNECTION`.
Response answer_recording(RuntimeState& runtime, const Request& request);

/// The files of page/ as one HTML document, with one <style> and one <script>. page/embed.cmake defines it.
/// It is the same for every runtime: it holds no data, and fetches its figures itself.
std::string_view page_text() noexcept;

}  // namespace tickferry::detail::http
