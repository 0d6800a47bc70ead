#pragma once
/// @file
/// For hosts that have CAF actors of their own. Link tickferry::caf as well.
///
/// Every function here is for any thread. Drop each handle, and stop your actors, before the runtime is
/// destroyed. Code that has named a message type here must stay loaded until then.
/// CAF makes ~Runtime wait for detached actors, and for each other thread that has spawned an actor or made a
/// scoped_actor, until it ends or calls caf::logger::set_current_actor_system(nullptr).
#include <caf/actor_cast.hpp>
#include <caf/actor_system.hpp>
#include <caf/meta/type_name.hpp>
#include <caf/typed_actor.hpp>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "tickferry/detail/caf_routes.hpp"
#include "tickferry/detail/snapshot_fields.hpp"
#include "tickferry/runtime.hpp"

namespace tickferry {

/// Asks for `message` to be handled on the game thread. The answer is the handler's reply, or an error for
/// status_of(). A plain value; set fields by name, because more may be added.
template <Message M>
struct Request {
  M message{};
  Duration timeout = std::chrono::seconds{5};  ///< To start, counted from its arrival at the site.
  std::uint64_t id = 0;                        ///< Of the sender's choice, for Cancel. 0: none.
  /// If not empty, as in DrainSite::request_once(). What inspect() shows of the message is compared too, and
  /// a retry that differs, or a key over 256 bytes, is answered `failed` and not started.
  std::string key{};
};

/// Withdraws the requests with this id that the same actor sent through the same handle.
/// The answer is true if one of them had not started, and so never runs. An anonymous sender cannot cancel.
/// A plain value.
struct Cancel {
  std::uint64_t id = 0;
};

/// Asks an InspectorActor for a Snapshot.
struct GetSnapshot {};

/// A handle to a site that takes a Request for each `M`.
/// Each `M` and its reply must be fit for a CAF message: copyable, and with an inspect() overload or, for
/// local use, CAF_ALLOW_UNSAFE_MESSAGE_TYPE. inspect() also measures a request, which counts against
/// `capacity_bytes` in the bridge actor's mailbox and again in the site's queue.
template <Message... M>
using SiteActor = caf::typed_actor<typename caf::replies_to<Request<M>>::template with<typename M::Reply>...,
                                   caf::replies_to<Cancel>::with<bool>>;

/// A handle to an inspector, which answers while the game thread and the loops are stuck.
using InspectorActor = caf::typed_actor<caf::replies_to<GetSnapshot>::with<Snapshot>>;

/// What the bridge said became of a request. For any other error, such as CAF's own timeout or a lost link,
/// nothing: the outcome is unknown, and the handler may have run or may still run.
[[nodiscard]] std::optional<Status> status_of(const caf::error& error);

/// The runtime's actor system, started now if it is not running. Your actors run on the default pool.
[[nodiscard]] caf::actor_system& actor_system_of(const Runtime& runtime);

/// This runtime's inspector.
[[nodiscard]] InspectorActor inspector_actor(const Runtime& runtime);

/// The bridge actor of the site that Runtime::endpoint() gives for the same arguments.
template <Message... M>
[[nodiscard]] SiteActor<M...> site_actor(const Runtime& runtime, std::string_view site = {}) {
  return caf::actor_cast<SiteActor<M...>>(
      detail::local_site_actor(runtime, site.empty() ? runtime.endpoint() : runtime.endpoint(site),
                               {detail::route_of<Request<M>>()...}));
}

/// Lets `M` travel between processes, and exposes its handlers, on every site, to those that `[remote]` lets
/// in. Both processes register it under the same name. `M` and its reply need inspect() and a default
/// constructor. Throws std::invalid_argument if the name is empty, has a '+', or it or `M` is taken.
template <Message M>
void register_message(RuntimeOptions& options, std::string name) {
  static_assert(caf::detail::is_serializable<M>::value, "a message that travels needs an inspect() overload");
  detail::add_caf_type(
      options, {std::move(name), detail::route_of<Request<M>>(), &detail::announce_types<Request<M>>});
}

/// A handle to a site of the runtime that listens at `host` and `port`; both need `[remote]` and
/// tickferry::tickferry. Blocks for up to `timeout`, and throws std::runtime_error with the cause.
/// The timeout does not cover looking up `host`. Connecting again gives the same handle while the link lasts.
/// When the link is lost the handle answers what is open with an error, and ends.
/// At the runtime's end, a link is sent only what its socket takes without waiting.
template <Message... M>
[[nodiscard]] SiteActor<M...> connect_site(const Runtime& runtime, const std::string& host,
                                           std::uint16_t port, std::string_view site, Duration timeout) {
  return caf::actor_cast<SiteActor<M...>>(
      detail::remote_site_actor(runtime, host, port, site, timeout, {detail::route_of<Request<M>>()...}));
}

/// As connect_site(), for that runtime's inspector.
[[nodiscard]] InspectorActor connect_inspector(const Runtime& runtime, const std::string& host,
                                               std::uint16_t port, Duration timeout);

template <class Visitor, class M>
typename Visitor::result_type inspect(Visitor& visit, Request<M>& request) {
  return visit(caf::meta::type_name("Request"), request.message, request.timeout, request.id, request.key);
}

template <class Visitor>
typename Visitor::result_type inspect(Visitor& visit, Cancel& cancel) {
  return visit(caf::meta::type_name("Cancel"), cancel.id);
}

template <class Visitor>
typename Visitor::result_type inspect(Visitor& visit, GetSnapshot& /*request*/) {
  return visit(caf::meta::type_name("GetSnapshot"));
}

/// Lets CAF serialize a Snapshot, and each type in it.
template <class Visitor, detail::Described T>
typename Visitor::result_type inspect(Visitor& visit, T& value) {
  return std::apply([&](auto... field) { return visit(caf::meta::type_name(""), field.value...); },
                    detail::fields(value));
}

}  // namespace tickferry
