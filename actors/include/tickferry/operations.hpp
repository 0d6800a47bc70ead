#pragma once
/// @file
/// Handlers as JSON operations over HTTP. Link tickferry::tickferry.
#include <concepts>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tickferry/detail/operation.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry {

/// Serves the handler of `M` on `endpoint` as `POST /ops/NAME`, if `[operations]` has a listener. Any thread.
///
/// `M from_json(std::string_view)` gets well-formed JSON within the limits, and refuses it by throwing: the
/// client sees what(). `std::string to_json(const M::Reply&)` returns JSON text; leave it out for `void`.
/// Both run on the listener's threads, several at once, so they must not touch the game. They are kept
/// until the runtime is destroyed. The reply must be copyable, for retries.
///
/// Throws std::invalid_argument if the name is taken or is not 1 to 64 letters, digits, `_` and `-`, or if
/// the endpoint is another runtime's.
template <Message M, std::invocable<std::string_view> FromJson, class ToJson = std::nullptr_t>
void expose(Runtime& runtime, Endpoint& endpoint, std::string_view name, FromJson from_json,
            ToJson to_json = {}) {
  using Value = typename M::Reply;
  static_assert(std::is_void_v<Value> == std::is_null_pointer_v<ToJson>,
                "give to_json unless the reply is void");

  auto submit = [&site = endpoint.site(), decode = std::move(from_json)](const detail::OperationCall& call) {
    M message = detail::failing_as<detail::BadOperationBody>([&]() -> M { return decode(call.json); });
    const RequestOptions options{.extra_bytes = call.json.size(), .fingerprint = call.fingerprint};
    if (call.key.empty()) return site.request(std::move(message), call.timeout, options);
    try {
      return site.request_once(call.key, std::move(message), call.timeout, options);
    } catch (const std::invalid_argument& error) {
      throw detail::ReusedOperationKey{error.what()};
    }
  };
  auto operation = [start = std::move(submit),
                    encode = std::move(to_json)](const detail::OperationCall& call) {
    const Reply<Value> reply = start(call).wait();
    detail::OperationResult result{.status = reply};
    if constexpr (std::is_void_v<Value>) {
      static_cast<void>(encode);
    } else if (reply.has_value()) {
      result.json =
          detail::failing_as<detail::BadOperationReply>([&] { return std::string{encode(reply.value())}; });
    } else if (reply) {
      result.status.outcome = Outcome::dropped;  // the value went with its revoked owner
    }
    return result;
  };
  detail::add_operation(runtime, endpoint, name, std::move(operation));
}

}  // namespace tickferry
