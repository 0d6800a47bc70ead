#include <fmt/core.h>

#include "http/routes.hpp"
#include "http/snapshot_json.hpp"
#include "observe/recording.hpp"
#include "runtime/runtime_state.hpp"

namespace tickferry::detail::http {
namespace {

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
  const ConnectionId connection =
      connection_id_in(request.path.substr(recordings_path.size()), "/recordings/4");
  const Duration patience = runtime.config->operations.timeout;
  const bool starts = request.method == "POST";
  Response response =
      starts ? start(runtime, connection, patience) : stop(runtime.shared.recorder, connection, patience);
  log_action(runtime, fmt::format("{} recording connection {}: {}", starts ? "start" : "stop", connection,
                                  response.status == 500 ? "failed" : "done"));
  return response;
}

}  // namespace tickferry::detail::http
