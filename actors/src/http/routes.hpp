#pragma once
// The routes that keep no state of their own. Any thread.
#include "http/message.hpp"
#include "tickferry/connection.hpp"

namespace tickferry::detail {
struct RuntimeState;
}

namespace tickferry::detail::http {

class HistoryRoute;
class Places;

inline constexpr const char* health_path = "/healthz";
inline constexpr std::string_view recordings_path = "/recordings/";

/// `GET /`, `/snapshot`, `/history`, `/metrics`, `/timeline` and `/healthz`.
Response answer_inspection(RuntimeState& runtime, const HistoryRoute& history, const Request& request);
/// With `?connections=N&find=TEXT`, it lists only some connections.
Response answer_snapshot(RuntimeState& runtime, const Request& request);
/// In Chrome's trace event format, which Perfetto opens.
Response answer_timeline(RuntimeState& runtime, const Request& request);

/// Whether it is for the next route, and so needs the operations token on either port.
bool is_action(const Request& request);
/// `POST /connections/ID/close`, which takes one of `places`, `POST /listeners/NAME/stop`, and the
/// recordings.
Response answer_action(RuntimeState& runtime, Places& places, const Request& request);
/// `POST` and `DELETE /recordings/CONNECTION`.
Response answer_recording(RuntimeState& runtime, const Request& request);
/// Throws a Refusal, which shows the `example` of a path.
ConnectionId connection_id_in(std::string_view text, std::string_view example);
/// `what` follows "an operator asked to".
void log_action(RuntimeState& runtime, std::string_view what);

/// The files of page/ as one HTML document, with one <style> and one <script>. page/embed.cmake defines it.
/// It is the same for every runtime: it holds no data, and fetches its figures itself.
std::string_view page_text() noexcept;

}  // namespace tickferry::detail::http
