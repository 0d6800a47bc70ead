#pragma once
// Not API: the untyped half of tickferry/caf.hpp.
#include <caf/actor.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/error.hpp>
#include <caf/make_message.hpp>
#include <caf/message.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "tickferry/runtime.hpp"

namespace tickferry::detail {

/// The inverse of status_of().
caf::error to_error(const Status& status);

/// A ticket whose reply is a CAF message: the value, nothing for `void`, or an error. Any thread.
class CafTicket {
 public:
  virtual ~CafTicket() = default;
  virtual void then(std::function<void(caf::message)> answer) = 0;
  virtual bool cancel() = 0;
};

template <class T>
class CafTicketFor final : public CafTicket {
 public:
  explicit CafTicketFor(Ticket<T> ticket) : ticket_{std::move(ticket)} {}

  void then(std::function<void(caf::message)> answer) override {
    ticket_.then([send = std::move(answer)](Reply<T> reply) { send(to_message(std::move(reply))); });
  }
  bool cancel() override { return ticket_.cancel(); }

 private:
  static caf::message to_message(Reply<T>&& reply) {
    if (!reply) return caf::make_message(to_error(reply));
    if constexpr (std::is_void_v<T>) {
      return {};
    } else {
      if (reply.has_value()) return caf::make_message(std::move(reply).value());
      return caf::make_message(to_error({.outcome = Outcome::dropped, .started = true}));
    }
  }

  Ticket<T> ticket_;
};

struct CafSubmission {
  std::shared_ptr<CafTicket> ticket;
  std::uint64_t id;
  bool keyed;
};

/// All that a bridge actor knows about one type of request.
struct CafRoute {
  const std::type_info* request;
  const std::type_info* reply;  // null for `void`
  CafSubmission (*submit)(DrainSite& site, caf::message& request);
};

template <class Envelope>
CafSubmission submit_request(DrainSite& site, caf::message& message) {
  auto& request = message.get_mutable_as<Envelope>(0);
  const bool keyed = !request.key.empty();
  auto ticket = keyed ? site.request_once(request.key, std::move(request.message), request.timeout)
                      : site.request(std::move(request.message), request.timeout);
  using Value = typename decltype(request.message)::Reply;
  return {std::make_shared<CafTicketFor<Value>>(std::move(ticket)), request.id, keyed};
}

template <class Envelope>
CafRoute route_of() {
  using Value = typename decltype(Envelope::message)::Reply;
  return {&typeid(Envelope), std::is_void_v<Value> ? nullptr : &typeid(Value), &submit_request<Envelope>};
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
caf::actor local_site_actor(const Runtime& runtime, const Endpoint& endpoint, std::vector<CafRoute> routes);
caf::actor remote_site_actor(const Runtime& runtime, const std::string& host, std::uint16_t port,
                             std::string_view site, Duration timeout, const std::vector<CafRoute>& routes);

}  // namespace tickferry::detail
