#include "http/operation_routes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "http/text.hpp"
#include "support/log.hpp"
#include "tickferry/detail/config_values.hpp"
#include "tickferry/detail/key.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail::http {
namespace {

struct Meaning {
  int status;
  const char* words;
};

Meaning meaning_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::done: return {200, ""};
    case Outcome::still_running: return {202, "the handler started, and had not replied by the timeout"};
    case Outcome::cancelled: return {409, "the job was cancelled, or its handler's owner was revoked"};
    case Outcome::closed: return {410, "the site has closed"};
    case Outcome::full: return {429, "the site is at a limit"};
    case Outcome::failed: return {500, "the handler threw"};
    case Outcome::no_handler: return {501, "no handler is registered for this operation"};
    case Outcome::dropped: return {502, "the handler dropped its reply, or its owner was revoked"};
    case Outcome::timed_out: return {504, "the game thread did not start the job within the timeout"};
    case Outcome::would_deadlock: return {508, "the listener's thread is bound as the game thread"};
  }
  return {500, "the outcome is unknown"};
}

Response unsendable_reply(const std::string& why) {
  return {500, json_line({{"outcome", "bad_reply"},
                          {"ran", true},
                          {"error", "the reply cannot be sent as JSON: " + why}})};
}

Response response_to(const OperationResult& result) {
  Response response = response_to_status(result.status);
  if (!result.status) return response;

  // The host's text goes in as it is: parsing and printing it would round its numbers, and recurse.
  const std::string value = result.json.value_or("null");
  if (const auto fault = json_fault(value, std::numeric_limits<std::size_t>::max()))
    return unsendable_reply(*fault);
  response.body.insert(response.body.rfind('}'), R"(,"result":)" + value);
  return response;
}

bool fits_a_name(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_' || letter == '-';
}

}  // namespace

Response response_to_status(const Status& status) {
  const Meaning meaning = meaning_of(status.outcome);
  nlohmann::ordered_json body{{"outcome", to_string(status.outcome)}, {"ran", status.started}};
  Response response{meaning.status};
  if (!status) body["error"] = status.error.empty() ? meaning.words : status.error;
  if (status.outcome == Outcome::full) {
    body["depth"] = status.depth;
    body["capacity"] = status.capacity;
    response.headers["Retry-After"] = "1";
  }
  response.body = json_line(body);
  return response;
}

OperationRoutes::Exposed::Exposed(Origin from, Operation* operation, const Owner* owner)
    : origin{from}, closure{owner, operation, [](void* kept) { delete static_cast<Operation*>(kept); }} {}

void OperationRoutes::add(std::string_view name, Origin origin, Operation& operation, const Owner* owner) {
  if (name.empty() || name.size() > 64 || !std::all_of(name.begin(), name.end(), fits_a_name)) {
    throw std::invalid_argument{"an operation's name has 1 to 64 letters, digits, _ and -, unlike \"" +
                                printable(name, 80) + '"'};
  }
  // Swapped, not moved: a moved-from std::function may keep a copy of the closure.
  auto kept = std::make_unique<Operation>();
  kept->submit.swap(operation.submit);
  kept->answer.swap(operation.answer);
  const auto exposed = std::make_shared<const Exposed>(origin, kept.release(), owner);
  Table gone;  // destroyed outside the lock
  const std::lock_guard lock{mutex_};
  for (auto entry = by_path_.begin(); entry != by_path_.end();) {
    const auto looked_at = entry++;
    if (looked_at->second->closure.revoked()) gone.insert(by_path_.extract(looked_at));
  }
  if (!by_path_.emplace("/ops/" + std::string{name}, exposed).second)
    throw std::invalid_argument{"there is already an operation named " + std::string{name}};
}

Response OperationRoutes::answer(const Request& request) {
  const std::shared_ptr<const Exposed> exposed = find(request.path);
  if (request.method != "POST") throw Refusal{405, "an operation takes POST", {{"Allow", "POST"}}};
  const Duration timeout = timeout_of(request);
  const auto key = request.header("Idempotency-Key");
  if (key && (key->empty() || key->size() > 256)) throw Refusal{400, "an Idempotency-Key has 1 to 256 bytes"};

  // Taken before the body is read, so that slow senders cannot occupy the threads that refuse.
  const auto place = places_.take();
  const std::string body = request.read_body(config_.max_body);
  const std::string_view json = body.empty() ? "{}" : without_bom(body);
  if (const auto fault = json_fault(json, config_.max_depth))
    throw Refusal{400, "the body's JSON is refused: " + *fault};

  return run(*exposed, {exposed->origin, json, timeout, key ? std::string_view{*key} : "", request.path});
}

// What the host's halves throw is caught while their code is certain to be there.
Response OperationRoutes::run(const Exposed& exposed, const OperationCall& call) {
  if (closed_) return response_to({{.outcome = Outcome::closed}});
  JobRef job;
  exposed.closure.lend<Operation>([&](const Operation& operation) {
    try {
      job = operation.submit(call);
    } catch (const BadOperationBody& error) {
      throw Refusal{400, "the body does not fit this operation: " + printable(error.what())};
    } catch (const ReusedOperationKey&) {
      throw Refusal{422, "this Idempotency-Key was first used with another body or operation"};
    }
  });
  if (!job) return response_to({{.outcome = Outcome::cancelled}});
  wait_for(*job);

  Response response;
  const bool answered = exposed.closure.lend<Operation>([&](const Operation& operation) {
    try {
      response = response_to(operation.answer(call, *job));
    } catch (const BadOperationReply& error) {
      response = unsendable_reply(error.what());
    }
  });
  if (answered) return response;
  Status status = collect(
      *job, [](void* /*value*/, void* /*destination*/) {}, nullptr);
  if (status) status.outcome = Outcome::dropped;
  return response_to({std::move(status)});
}

void OperationRoutes::wait_for(Job& job) {
  std::unique_lock lock{mutex_};
  const auto listed = awaited_.insert(&job);
  lock.unlock();
  const auto unlist = [&](Job* /*job*/) {
    lock.lock();
    awaited_.erase(listed);
  };
  const std::unique_ptr<Job, decltype(unlist)> waiting{&job, unlist};
  if (closed_) give_up(job);
  await(job, std::nullopt);
}

void OperationRoutes::close() {
  closed_ = true;
  std::vector<JobRef> jobs;
  {
    const std::lock_guard lock{mutex_};
    for (Job* job : awaited_) jobs.push_back(JobRef::share(*job));
  }
  for (const JobRef& job : jobs) give_up(*job);
}

std::shared_ptr<const OperationRoutes::Exposed> OperationRoutes::find(const std::string& path) {
  const std::lock_guard lock{mutex_};
  const auto found = by_path_.find(path);
  if (found != by_path_.end() && !found->second->closure.revoked()) return found->second;
  std::string paths;
  for (const auto& [known, exposed] : by_path_) {
    if (!exposed->closure.revoked()) paths += (paths.empty() ? "" : ", ") + known;
  }
  throw Refusal{404, "there is no operation at " + printable(path, 80) + "; " +
                         (paths.empty() ? "none is exposed" : "there are " + paths)};
}

Duration OperationRoutes::timeout_of(const Request& request) const {
  const auto asked = request.only_parameter("timeout");
  if (!asked) return config_.timeout;
  const auto timeout = parse_duration(*asked);
  if (!timeout || *timeout <= Duration::zero()) {
    throw Refusal{400, "timeout takes a positive time with a unit, such as 500ms or 2s"};
  }
  if (*timeout > config_.max_timeout) {
    const auto most = std::chrono::duration_cast<std::chrono::milliseconds>(config_.max_timeout);
    throw Refusal{400, fmt::format("timeout is longer than operations.max_timeout, {} ms", most.count())};
  }
  return *timeout;
}

}  // namespace tickferry::detail::http

namespace tickferry::detail {

// The body stands for the message, to which a decoder may add a time or a serial number.
JobRef submit_operation(const OperationCall& call, Job* job, const std::type_info& message,
                        std::size_t (*weigh_reply)(const void* value), std::string_view address) {
  const Submission submission{&message, call.timeout, call.json.size(), address};
  if (call.key.empty()) return submit(call.origin, job, submission);
  std::string request = (std::string{call.path} + ' ').append(trim(call.json));
  request.shrink_to_fit();
  try {
    return submit_once(call.origin, job, submission,
                       {.text = call.key, .encoded = std::move(request), .weigh_reply = weigh_reply});
  } catch (const std::invalid_argument& error) {
    throw ReusedOperationKey{error.what()};
  }
}

}  // namespace tickferry::detail
