// A site's bridge actor, at home on the control worker. It delivers the loops' reports, and holds the
// promises of CAF requests, because only the actor that made a promise may deliver it.
#include <fmt/core.h>

#include <algorithm>
#include <caf/event_based_actor.hpp>
#include <caf/send.hpp>
#include <tuple>

#include "framework/engine.hpp"
#include "framework/site_protocol.hpp"
#include "framework/standing_actor.hpp"
#include "game/endpoint_state.hpp"

namespace tickferry::detail {

struct Answer {
  std::uint64_t serial;
  caf::message content;
};

}  // namespace tickferry::detail

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tickferry::detail::Answer)

namespace tickferry::detail {
namespace {

/// The way back to a bridge actor. Any thread; a ticket's continuation may keep it past the actor system.
class ReturnPath {
 public:
  void lead_to(caf::actor bridge) {
    const std::lock_guard lock{mutex_};
    bridge_ = std::move(bridge);
  }
  void send(Answer answer) {
    const std::lock_guard lock{mutex_};
    if (bridge_) caf::anon_send(bridge_, std::move(answer));
  }

 private:
  std::mutex mutex_;
  caf::actor bridge_;
};

class BridgeActor final : public StandingActor {
 public:
  BridgeActor(caf::actor_config& config, Engine* engine, EndpointState* endpoint)
      : StandingActor{config, *engine, SiteControl::capacity_of(endpoint->site), calls_beyond_capacity},
        endpoint_{*endpoint},
        timer_{*engine->runtime.timer} {
    if (const auto& setup = engine->runtime.options.caf) {
      for (const CafType& type : setup->types) routes_.push_back(type.route);
    }
  }

  caf::behavior make_behavior() override {
    way_back_->lead_to(caf::actor_cast<caf::actor>(this));
    set_default_handler(
        [this](caf::scheduled_actor* /*self*/, caf::message_view& view) -> caf::result<caf::message> {
          caf::message content = view.move_content_to_message();
          serve(content, std::nullopt);
          return caf::delegated<caf::message>{};
        });
    return {[this](ReportList& reports) { endpoint_.router.push(std::move(reports)); },
            [this](Answer& answer) { conclude(answer); },
            [this](relayed_atom /*relayed*/, std::string& origin, caf::message& content) {
              serve(content, std::move(origin));
              return caf::delegated<caf::message>{};
            },
            on_dismiss()};
  }

  /// Any thread.
  void add_route(const CafRoute& route) {
    const std::lock_guard lock{routes_mutex_};
    const auto same = [&](const CafRoute& known) { return *known.request == *route.request; };
    if (std::none_of(routes_.begin(), routes_.end(), same)) routes_.push_back(route);
  }

  void on_exit() override {
    way_back_->lead_to(nullptr);
    for (auto& [serial, call] : calls_)
      call.promise.deliver(caf::make_error(caf::sec::request_receiver_down));
    calls_.clear();
    cancellable_.clear();
  }

 private:
  /// Retries and deferred replies take no place in the site's queue, so they need a limit here.
  static constexpr std::size_t calls_beyond_capacity = 16384;

  /// The sender, the actor that it relays for, and the request's id.
  using Name = std::tuple<caf::actor_addr, std::string, std::uint64_t>;
  using Names = std::multimap<Name, CafSubmission>;

  struct Call {
    caf::response_promise promise;
    bool relayed = false;
    std::optional<Names::iterator> name{};
  };

  [[nodiscard]] bool is_internal(const caf::type_erased_tuple& content) const override {
    return content.match_elements<Answer>();
  }

  [[nodiscard]] std::size_t weigh(const caf::type_erased_tuple& outer) const override {
    const bool relayed = outer.match_elements<caf::atom_value, std::string, caf::message>() &&
                         outer.get_as<caf::atom_value>(0) == relayed_atom::value;
    const caf::type_erased_tuple& content = relayed ? outer.get_as<caf::message>(2) : outer;
    const std::optional<CafRoute> route = route_for(content);
    return route ? route->weigh(content.get(0)) : 0;
  }

  std::optional<CafRoute> route_for(const caf::type_erased_tuple& content) const {
    const std::lock_guard lock{routes_mutex_};
    for (const CafRoute& route : routes_) {
      if (content.size() == 1 && content.matches(0, 0, route.request)) return route;
    }
    return std::nullopt;
  }

  /// `origin` is who sent it to a relay.
  void serve(caf::message& content, const std::optional<std::string>& origin) {
    const std::size_t bytes = take_weight();  // the site counts it from here on
    // Before the promise, which takes the sender with it.
    Name name{caf::actor_cast<caf::actor_addr>(current_sender()), origin.value_or(""), 0};
    const std::uint64_t serial = ++last_serial_;
    calls_.emplace(serial, Call{make_response_promise(), origin.has_value()});

    if (content.match_elements<Cancel>()) {
      std::get<2>(name) = content.get_as<Cancel>(0).id;
      return cancel(serial, name);
    }
    const std::optional<CafRoute> route = route_for(content);
    if (!route) return refuse(serial, caf::sec::unexpected_message);
    if (calls_.size() > mailbox_limit()) {
      return refuse(
          serial,
          to_error({.outcome = Outcome::full,
                    .error = fmt::format("the site is at its limit of unanswered CAF requests: capacity + {}",
                                         calls_beyond_capacity),
                    .depth = calls_.size() - 1,
                    .capacity = capacity_->jobs}));
    }

    CafSubmission submission{};
    try {
      submission = route->submit(endpoint_.site, content, bytes);
    } catch (...) {  // a bad key
      return refuse(serial, to_error({.outcome = Outcome::failed, .error = current_exception_text()}));
    }
    std::get<2>(name) = submission.id;
    if (submission.id != 0 && std::get<0>(name) != nullptr)
      calls_.at(serial).name = cancellable_.emplace(std::move(name), submission);
    touch_tickets(submission.keyed, [then = submission.then, way_back = way_back_, serial] {
      then([way_back, serial](caf::message reply) { way_back->send({serial, std::move(reply)}); });
    });
  }

  void cancel(std::uint64_t serial, const Name& name) {
    std::vector<CafSubmission> named;
    for (auto [each, end] = cancellable_.equal_range(name); each != end; ++each)
      named.push_back(each->second);
    const bool keyed = std::any_of(named.begin(), named.end(), std::mem_fn(&CafSubmission::keyed));
    touch_tickets(keyed, [named, way_back = way_back_, serial] {
      bool withdrawn = false;
      for (const CafSubmission& each : named) withdrawn = each.cancel() || withdrawn;
      way_back->send({serial, caf::make_message(withdrawn)});
    });
  }

  /// Following or cancelling a ticket can end its job. One with a key may be shared with the host, whose
  /// continuations must not run here.
  void touch_tickets(bool keyed, const std::function<void()>& action) {
    if (!keyed || !timer_.post(action)) action();
  }

  void refuse(std::uint64_t serial, caf::error error) {
    Answer answer{serial, caf::make_message(std::move(error))};
    conclude(answer);
  }

  void conclude(Answer& answer) {
    auto entry = calls_.extract(answer.serial);
    if (!entry) return;
    Call& call = entry.mapped();
    if (call.name) cancellable_.erase(*call.name);
    if (call.relayed && !answer.content.match_elements<caf::error>()) {
      call.promise.deliver(relayed_atom::value, std::move(answer.content));
    } else if (!answer.content.empty() || !call.promise.async()) {
      call.promise.deliver(std::move(answer.content));
    }
  }

  EndpointState& endpoint_;
  Timer& timer_;
  mutable std::mutex routes_mutex_;
  std::vector<CafRoute> routes_;
  std::shared_ptr<ReturnPath> way_back_{std::make_shared<ReturnPath>()};
  std::uint64_t last_serial_ = 0;
  std::unordered_map<std::uint64_t, Call> calls_;
  Names cancellable_;
};

}  // namespace

caf::actor spawn_bridge_actor(Engine& engine, EndpointState& endpoint) {
  return engine.system().spawn<BridgeActor, pinned>(&engine, &endpoint);
}

// Waking the control worker would cost more than decoding a small frame.
void deliver_reports(const caf::actor& bridge, ReportList reports) {
  const NoHostCode as_on_the_control_worker;
  actor_behind<BridgeActor>(bridge).accept_here(std::move(reports));
}

caf::actor local_site_actor(const Runtime& runtime, const Endpoint& endpoint,
                            const std::vector<CafRoute>& routes) {
  caf::actor bridge = state_of(runtime).engine().bridge_actor(endpoint.name());
  for (const CafRoute& route : routes) actor_behind<BridgeActor>(bridge).add_route(route);
  return bridge;
}

}  // namespace tickferry::detail
