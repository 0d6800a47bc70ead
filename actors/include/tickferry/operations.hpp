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
#include "tickferry/site_server.hpp"

namespace tickferry {

namespace detail {

template <class M, class FromJson, class ToJson>
Operation make_operation(FromJson from_json, ToJson to_json) {
  using Value = typename M::Reply;
  static_assert(std::is_void_v<Value> == std::is_null_pointer_v<ToJson>,
                "give to_json unless the reply is void");
  auto submit = [decode = std::move(from_json)](const OperationCall& call) {
    M message = failing_as<BadOperationBody>([&]() -> M { return decode(call.json); });
    return submit_operation(call, make_message_job(std::move(message)), typeid(M),
                            &heap_bytes_at<Stored<Value>>);
  };
  auto answer = [encode = std::move(to_json)](const OperationCall& call, Job& job) {
    const TakeValue take = call.key.empty() ? &move_value<Stored<Value>> : &copy_value<Stored<Value>>;
    const Reply<Value> reply = collect_reply<Value>(job, take);
    OperationResult result{.status = reply};
    if constexpr (std::is_void_v<Value>) {
      static_cast<void>(encode);
    } else if (reply) {
      result.json = failing_as<BadOperationReply>([&] { return std::string{encode(reply.value())}; });
      note_reply_bytes(job, result.json->size());  // the type may hide what it holds
    } else if (reply.outcome == Outcome::done) {
      result.status.outcome = Outcome::dropped;  // the value went with its revoked owner
    }
    return result;
  };
  return {std::move(submit), std::move(answer)};
}

}  // namespace detail

/// Serves the handler of `M` on `endpoint` as `POST /ops/NAME`, if `[operations]` has a listener. Any thread.
///
/// `M from_json(std::string_view)` gets well-formed JSON within the limits, and refuses it by throwing: the
/// client sees what(). `std::string to_json(const M::Reply&)` returns JSON text; for `void` it is nullptr.
/// Both run on the listener's threads, several at once, so they must not touch the game. They are kept
/// until the runtime is destroyed or `owner` is revoked, which frees the name. The reply must be copyable,
/// for retries.
///
/// Throws std::invalid_argument if the name is taken or is not 1 to 64 letters, digits, `_` and `-`, or if
/// the endpoint is another runtime's or the owner another site's; and std::logic_error if that is revoked.
template <Message M, std::invocable<std::string_view> FromJson, class ToJson = std::nullptr_t>
void expose(Runtime& runtime, Endpoint& endpoint, std::string_view name, FromJson from_json,
            ToJson to_json = {}, const Owner* owner = nullptr) {
  detail::Operation operation = detail::make_operation<M>(std::move(from_json), std::move(to_json));
  detail::add_operation(detail::state_of(runtime), endpoint.site(), name, operation, owner);
}

/// The same, for a site that has no runtime.
template <Message M, std::invocable<std::string_view> FromJson, class ToJson = std::nullptr_t>
void expose(SiteServer& server, std::string_view name, FromJson from_json, ToJson to_json = {},
            const Owner* owner = nullptr) {
  detail::Operation operation = detail::make_operation<M>(std::move(from_json), std::move(to_json));
  detail::add_operation(detail::state_of(server), server.site(), name, operation, owner);
}

}  // namespace tickferry
