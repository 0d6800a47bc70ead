#pragma once
// Not API: an exposed handler, with its types erased.
#include <cstddef>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <typeinfo>

#include "tickferry/clock.hpp"
#include "tickferry/detail/job.hpp"
#include "tickferry/reply.hpp"

namespace tickferry {
class DrainSite;
class Owner;
}  // namespace tickferry

namespace tickferry::detail {

struct RuntimeState;

struct OperationCall {
  Origin origin;
  std::string_view json;
  Duration timeout{};
  std::string_view key{};
  std::string_view path{};  // two operations can share a message type, and so its keys
};

struct OperationResult {
  Status status;
  std::optional<std::string> json{};  // for `done`, unless there is no value
};

/// The host's decoder refused the body, so nothing was submitted.
struct BadOperationBody : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The key was first used for another request, so nothing was submitted.
struct ReusedOperationKey : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The job ran, and the host's encoder threw.
struct BadOperationReply : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Calls the host's code, and turns whatever it throws into an `Error`.
template <class Error, class Callable>
auto failing_as(Callable&& callable) {
  try {
    return callable();
  } catch (const std::exception& error) {
    throw Error{error.what()};
  } catch (...) {
    throw Error{"an exception that is not a std::exception"};
  }
}

/// The host's part of an operation. Neither half blocks, so that revoking its owner waits for no client.
struct Operation {
  /// Throws BadOperationBody or ReusedOperationKey.
  std::function<JobRef(const OperationCall&)> submit;
  /// Once the job has an outcome. Throws BadOperationReply.
  std::function<OperationResult(const OperationCall&, Job&)> answer;
};

/// Takes over `job`, which holds the decoded message. Throws ReusedOperationKey.
JobRef submit_operation(const OperationCall& call, Job* job, const std::type_info& message,
                        std::size_t (*weigh_reply)(const void* value), std::string_view address = {});

/// Empties `operation`.
void add_operation(RuntimeState& runtime, DrainSite& site, std::string_view name, Operation& operation,
                   const Owner* owner);

}  // namespace tickferry::detail
