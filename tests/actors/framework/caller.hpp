#pragma once
#include <caf/scoped_actor.hpp>
#include <functional>
#include <optional>

#include "actors/stalls.hpp"
#include "tickferry/caf.hpp"

namespace tickferry::monitoring {

template <class Visitor>
typename Visitor::result_type inspect(Visitor& visit, Heal& heal) {
  return visit(heal.points);
}
template <class Visitor>
typename Visitor::result_type inspect(Visitor& visit, Freeze& /*freeze*/) {
  return visit();
}

using Game = SiteActor<Heal, Freeze>;

/// A host's actor. A request is sent at once, and the function that comes back waits for its answer in words.
class Caller {
 public:
  using Answer = std::function<std::string()>;

  explicit Caller(const Runtime& runtime) : self_{actor_system_of(runtime)} {}

  Answer ask(const Game& game, const Request<Heal>& request, Duration own_timeout = patience) {
    return later<int>(self_->request(game, own_timeout, request));
  }
  Answer ask(const Game& game, const Request<Freeze>& request) {
    return later<>(self_->request(game, patience, request));
  }
  /// Its answer also proves that this caller's earlier requests have reached the site.
  bool cancel(const Game& game, std::uint64_t id) {
    return later<bool>(self_->request(game, patience, Cancel{id}))() == "1";
  }
  std::optional<Snapshot> snapshot(const InspectorActor& inspector) {
    std::optional<Snapshot> result;
    self_->request(inspector, patience, GetSnapshot{})
        .receive([&](Snapshot& snapshot) { result = std::move(snapshot); },
                 [&](caf::error& error) { last_error = error; });
    return result;
  }

  caf::error last_error;

 private:
  template <class... Value, class Response>
  Answer later(Response response) {
    return [this, response]() mutable {
      std::string words;
      response.receive(
          [&](Value... value) { words = sizeof...(value) == 0 ? "done" : std::to_string((0 + ... + value)); },
          [&](caf::error& error) { words = in_words(last_error = error); });
      return words;
    };
  }

  static std::string in_words(const caf::error& error) {
    const std::optional<Status> status = status_of(error);
    if (!status) return "unknown";
    return std::string{to_string(status->outcome)} + (status->started ? ", started" : "");
  }

  caf::scoped_actor self_;
};

}  // namespace tickferry::monitoring
