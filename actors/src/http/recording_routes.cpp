#include <charconv>

#include "http/routes.hpp"
#include "http/snapshot_json.hpp"
#include "observe/recording.hpp"
#include "runtime/runtime_state.hpp"

namespace tickferry::detail::http {
namespace {

ConnectionId connection_in(std::string_view path) {
  ConnectionId id = 0;
  const char* const end = path.data() + path.size();
  const auto [stop, error] = std::from_chars(path.data() + recordings_path.size(), end, id);
  if (error != std::errc{} || stop != end)
    throw Refusal{400, "the path ends in a connection's id, as in /recordings/4"};
  return id;
}

Response response_with(const RecordingSnapshot& recording, int status) {
  return {recording.state == "failed" ? 500 : status, recording_to_json(recording)};
}

Response start(RuntimeState& runtime, ConnectionId connection, Duration patience) {
  try {
    return response_with(runtime.start_recording(connection)->await(Recording::Progress::writing, patience),
                         200);
  } catch (const RecordingRefused& refused) {
    if (refused.kind == RecordingRefused::Kind::busy) throw Refusal{409, refused.reason};
    throw Refusal{refused.kind == RecordingRefused::Kind::not_allowed ? 403 : 404, refused.reason};
  }
}

// One that has ended by itself is answered too, so that its operator learns why, and where the files are.
Response stop(Recorder& recorder, ConnectionId connection, Duration patience) {
  recorder.end(connection, "stopped");
  const std::shared_ptr<Recording> latest = recorder.latest_of(connection);
  if (!latest) throw Refusal{404, "connection " + std::to_string(connection) + " has no recording"};
  const RecordingSnapshot recording = latest->await(Recording::Progress::done, patience);
  return response_with(recording, recording.state == "recording" ? 202 : 200);
}

}  // namespace

Response answer_recording(RuntimeState& runtime, const Request& request) {
  if (request.method != "POST" && request.method != "DELETE")
    throw Refusal{405, "POST starts a recording, and DELETE stops it", {{"Allow", "POST, DELETE"}}};
  if (!request.parameters.empty()) throw Refusal{400, "a recording takes no query parameter"};
  const ConnectionId connection = connection_in(request.path);
  const Duration patience = runtime.config->operations.timeout;
  return request.method == "POST" ? start(runtime, connection, patience)
                                  : stop(runtime.shared.recorder, connection, patience);
}

}  // namespace tickferry::detail::http
