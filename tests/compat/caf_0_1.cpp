// tickferry/caf.hpp, as released in 0.1.
#include <caf/all.hpp>
#include <future>
#include <tickferry/caf.hpp>

#include "check_0_1.hpp"

using namespace std::chrono_literals;
using namespace tickferry;

struct Heal {
  using Reply = int;
  int points = 0;
};

template <class Visitor>
typename Visitor::result_type inspect(Visitor& visit, Heal& heal) {
  return visit(heal.points);
}

namespace {

void call(Runtime& runtime) {
  const caf::scoped_actor self{actor_system_of(runtime)};
  const SiteActor<Heal> site = site_actor<Heal>(runtime, "main");
  const InspectorActor inspector = inspector_actor(runtime);
  int health = 0;
  std::size_t sites = 0;
  bool cancelled = true;
  std::optional<Status> status;
  const auto failed = [&](const caf::error& error) { status = status_of(error); };

  self->request(site, caf::infinite, Request<Heal>{.message = {20}, .timeout = 60s, .id = 1, .key = "once"})
      .receive([&](int reply) { health = reply; }, failed);
  self->request(site, caf::infinite, Cancel{.id = 1}).receive([&](bool reply) { cancelled = reply; }, failed);
  self->request(inspector, caf::infinite, GetSnapshot{})
      .receive([&](const Snapshot& reply) { sites = reply.sites.size(); }, failed);
  CHECK(health == 70 && !cancelled && sites == 1 && !status);
  self->request(site, caf::infinite, Request<Heal>{.timeout = 0s}).receive([](int) {}, failed);
  CHECK(status && status->outcome == Outcome::timed_out && !status_of(caf::sec::request_timeout));

  // Refused before anything is dialled: this runtime has no [remote] table.
  CHECK(compat::throws<std::exception>(
      [&] { return connect_site<Heal>(runtime, "127.0.0.1", 0, "main", 1s); }));
  CHECK(compat::throws<std::exception>([&] { return connect_inspector(runtime, "127.0.0.1", 0, 1s); }));
}

}  // namespace

int main() {
  RuntimeOptions options;
  register_message<Heal>(options, "Heal");
  Runtime runtime{Config{}, options};
  runtime.endpoint().site().handle<Heal>([](const Heal& heal) { return 50 + heal.points; });
  auto caller = std::async(std::launch::async, [&] { call(runtime); });
  CHECK(compat::until(
      [&] { return runtime.endpoint().drain(), caller.wait_for(1ms) == std::future_status::ready; }));
  caller.get();
}
