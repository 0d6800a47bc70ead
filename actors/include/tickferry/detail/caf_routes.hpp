#pragma once
// Not API: the untyped half of tickferry/caf.hpp.
#include <algorithm>
#include <caf/actor.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/binary_serializer.hpp>
#include <caf/detail/serialized_size.hpp>
#include <caf/error.hpp>
#include <caf/make_message.hpp>
#include <caf/message.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "tickferry/detail/site_control.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry::detail {

/// The inverse of status_of().
caf::error to_error(const Status& status);

/// The value, nothing for `void`, or an error.
template <class T>
caf::message to_message(Reply<T>&& reply) {
  if (reply.outcome != Outcome::done) return caf::make_message(to_error(reply));
  if constexpr (std::is_void_v<T>) {
    return {};
  } else {
    if (reply) return caf::make_message(std::move(reply).value());
    return caf::make_message(to_error({.outcome = Outcome::dropped, .started = true}));
  }
}

/// A request's ticket, whose reply is a CAF message. Any thread.
struct CafSubmission {
  std::function<void(std::function<void(caf::message)> answer)> then;
  std::function<bool()> cancel;
  std::uint64_t id;
  bool keyed;
};

/// All that a bridge actor knows about one type of request.
struct CafRoute {
  const std::type_info* request;
  const std::type_info* reply;  // null for `void`
  std::size_t (*weigh)(const void* request);
  CafSubmission (*submit)(DrainSite& site, caf::message& request, std::size_t bytes);
};

/// False if CAF cannot write all of it. The serializers have no actor system, in which writing an actor's
/// handle would register that actor, so they stop at one.
template <class T>
bool serialize_into([[maybe_unused]] caf::serializer& sink, [[maybe_unused]] const T& value) {
  if constexpr (std::conjunction_v<std::negation<caf::allowed_unsafe_message_type<T>>,
                                   caf::detail::is_serializable<T>>) {
    return !sink(const_cast<T&>(value));
  } else {
    return false;
  }
}

/// The memory that a `T` holds, by its type or by its inspect(), whichever shows more.
template <class T>
std::size_t caf_bytes_at(const void* value) {
  caf::detail::serialized_size_inspector counter{nullptr};
  serialize_into(counter, *static_cast<const T*>(value));
  return std::max(counter.result(), heap_bytes_at<T>(value));
}

template <class Envelope>
std::size_t weigh_request(const void* envelope) {
  const auto& request = *static_cast<const Envelope*>(envelope);
  return caf_bytes_at<decltype(request.message)>(&request.message) + request.key.size();
}

/// It has the forms that request_once() keeps too, since a retry may come that way.
template <class M>
IdempotencyKey key_for(std::string_view text, const M& message) {
  IdempotencyKey key{.text = text, .weigh_reply = &caf_bytes_at<Stored<typename M::Reply>>};
  remember_message(key, message);
  std::vector<char> bytes;
  caf::binary_serializer sink{nullptr, bytes};
  if (serialize_into(sink, message)) key.encoded.emplace(bytes.begin(), bytes.end());
  return key;
}

template <class Envelope>
CafSubmission submit_request(DrainSite& site, caf::message& message, std::size_t bytes) {
  auto& request = message.get_mutable_as<Envelope>(0);
  using M = decltype(request.message);
  using Value = typename M::Reply;
  const bool keyed = !request.key.empty();
  const auto ticket = std::make_shared<Ticket<Value>>();
  if (keyed) {
    IdempotencyKey key = key_for(request.key, request.message);
    *ticket = {submit_once(SiteControl::origin_of(site), make_message_job(std::move(request.message)),
                           {&typeid(M), request.timeout, bytes}, std::move(key)),
               &copy_value<Stored<Value>>};
  } else {
    *ticket = site.request(std::move(request.message), request.timeout, {.extra_bytes = bytes});
  }
  const auto then = [ticket](std::function<void(caf::message)> answer) {
    ticket->then([send = std::move(answer)](Reply<Value> reply) { send(to_message(std::move(reply))); });
  };
  return {then, [ticket] { return ticket->cancel(); }, request.id, keyed};
}

template <class Envelope>
CafRoute route_of() {
  using Value = typename decltype(Envelope::message)::Reply;
  return {&typeid(Envelope), std::is_void_v<Value> ? nullptr : &typeid(Value), &weigh_request<Envelope>,
          &submit_request<Envelope>};
}

/// A message type that may travel between processes.
struct CafType {
  std::string name;
  CafRoute route;
  void (*announce)(caf::actor_system_config& config, const std::string& name);
};

template <class Envelope>
void announce_types(caf::actor_system_config& config, const std::string& name) {
  using Value = typename decltype(Envelope::message)::Reply;
  config.add_message_type<Envelope>("tickferry::Request<" + name + ">");
  // Messages can share a reply type, so its name must not depend on which of them a process registers.
  if constexpr (!std::is_void_v<Value>) config.add_message_type<Value>(typeid(Value).name());
}

struct CafSetup {
  std::vector<CafType> types;
};

void add_caf_type(RuntimeOptions& options, CafType type);
caf::actor local_site_actor(const Runtime& runtime, const Endpoint& endpoint,
                            const std::vector<CafRoute>& routes);
caf::actor remote_site_actor(const Runtime& runtime, const std::string& host, std::uint16_t port,
                             std::string_view site, Duration timeout, const std::vector<CafRoute>& routes);

}  // namespace tickferry::detail
