// Sites and owners.
#include "sites.hpp"

namespace tickferry::c {
namespace {

static_assert(sizeof(tickferry_gate) == sizeof(detail::Gate) &&
              offsetof(tickferry_gate, empty_drains) == offsetof(detail::Gate, empty_drains));

SiteOptions site_options(const tickferry_site_options& given) {
  if (given.budget < 0 || given.key_lifetime < 0)
    throw std::invalid_argument{"a site's times cannot be negative"};
  SiteOptions options;
  set_if_given(options.capacity, given.capacity);
  set_if_given(options.capacity_bytes, given.capacity_bytes);
  set_if_given(options.budget, given.budget);
  set_if_given(options.max_keys, given.max_keys);
  set_if_given(options.key_lifetime, given.key_lifetime);
  set_if_given(options.max_key_bytes, given.max_key_bytes);
  set_if_given(options.max_deferred, given.max_deferred);
  return options;
}

}  // namespace

Site::Site(const tickferry_site_options& options)
    : own{std::make_shared<DrainSite>(site_options(options))}, site{*own} {
  if (options.gate != nullptr)
    detail::SiteControl::move_gate(site, *reinterpret_cast<detail::Gate*>(options.gate));
}

const Owner* owner_on(const DrainSite& site, const tickferry_owner* owner) {
  if (owner == nullptr) return nullptr;
  const Owner& found = owners.at(owner);
  if (detail::SiteControl::origin_of(found).site != detail::SiteControl::origin_of(site).site)
    throw std::invalid_argument{"the owner was made for another site"};
  return &found;
}

void report_drain(const DrainResult& drained, const Output<tickferry_drain_result>& output) {
  output.write({0, drained.reentered ? 1 : 0, drained.peak, drained.drained, drained.left});
  if (drained.wrong_thread)
    throw detail::WrongThread{
        "this is not the site's game thread, so nothing ran; binding the site moves it"};
}

}  // namespace tickferry::c

using namespace tickferry;
using namespace tickferry::c;

tickferry_result tickferry_site_create(const tickferry_site_options* options, tickferry_site** site) {
  return guarded(site, "site", [&] { return sites.make(read_struct(options)); });
}

tickferry_result tickferry_site_destroy(tickferry_site* site) {
  return guarded([&] {
    const Site& found = sites.at(site);
    if (!found.own) throw std::invalid_argument{"this site is a runtime's, and is freed with it"};
    if (found.served) throw std::logic_error{"this site is being served, so destroy its server first"};
    if (found.own.use_count() == 1 && found.site.is_draining())
      throw std::logic_error{"a site cannot be destroyed during its drain"};
    sites.destroy(site);
  });
}

tickferry_result tickferry_site_drain(tickferry_site* site, int64_t budget, tickferry_drain_result* result) {
  return guarded([&] {
    const Output output{result};
    DrainSite& found = sites.at(site).site;
    report_drain(budget == TICKFERRY_DEFAULT_BUDGET ? found.drain() : found.drain(Duration{budget}), output);
  });
}

tickferry_result tickferry_site_bind(tickferry_site* site) {
  return guarded([&] { sites.at(site).site.bind(); });
}

tickferry_result tickferry_site_on_wake(tickferry_site* site, void (*wake)(void*), void* context,
                                        tickferry_free free_context) {
  Context held{context, free_context};
  return guarded([&] {
    DrainSite& found = sites.at(site).site;
    if (wake == nullptr) return found.on_wake({});
    found.on_wake([wake, shared = held.share()] { wake(shared->get()); });
  });
}

tickferry_result tickferry_site_expire(tickferry_site* site, int64_t* until_next) {
  return guarded([&] {
    const TimePoint next = sites.at(site).site.expire();
    if (until_next == nullptr) return;
    const Duration left = next == detail::never ? forever : next - detail::read_clock(nullptr);
    *until_next = std::max(left, Duration::zero()).count();
  });
}

tickferry_result tickferry_site_close(tickferry_site* site) {
  return guarded([&] { return sites.at(site).site.close(); });
}

tickferry_result tickferry_site_reopen(tickferry_site* site) {
  return guarded([&] {
    const Site& found = sites.at(site);
    if (found.of_runtime) throw std::invalid_argument{"this site is a runtime's, and stays closed"};
    detail::SiteControl::reopen(found.site);
  });
}

tickferry_result tickferry_site_on_game_thread(tickferry_site* site) {
  return guarded([&] { return sites.at(site).site.on_game_thread(); });
}

tickferry_result tickferry_site_is_draining(tickferry_site* site) {
  return guarded([&] { return sites.at(site).site.is_draining(); });
}

tickferry_result tickferry_site_get_stats(tickferry_site* site, tickferry_site_stats* stats) {
  return guarded([&] {
    const Output output{required(stats, "stats")};
    const SiteStats now = sites.at(site).site.stats();
    tickferry_site_stats fields{.size = 0,
                                .drain_calls = now.drain_calls,
                                .wrong_thread_drains = now.wrong_thread_drains,
                                .drained = now.drained,
                                .drain_time = now.drain_time.count(),
                                .submitted = now.submitted,
                                .replayed = now.replayed,
                                .depth = now.depth,
                                .depth_bytes = now.depth_bytes,
                                .peak_depth = now.peak_depth,
                                .oldest_wait = now.oldest_wait.count(),
                                .outcomes = {},
                                .keys = now.keys,
                                .key_bytes = now.key_bytes,
                                .deferred = now.deferred,
                                .tasks = now.tasks,
                                .tasks_failed = now.tasks_failed,
                                .running_for = now.running_for.count(),
                                .running = {}};
    now.running.copy(fields.running, sizeof fields.running - 1);
    for (const auto& [outcome, count] : now.outcomes)
      fields.outcomes[static_cast<std::size_t>(outcome)] = count;
    output.write(fields);
  });
}

tickferry_result tickferry_site_visit_handler_stats(tickferry_site* site,
                                                    void (*visit)(void*, const tickferry_handler_stats*),
                                                    void* context) {
  const auto fields_of = [](const Timing& timing) {
    return tickferry_timing{timing.p50.count(), timing.p99.count(), timing.max.count(), timing.total.count()};
  };
  return guarded([&] {
    required(visit, "visit");
    const SiteStats now = sites.at(site).site.stats();
    for (const HandlerStats& handler : now.handlers) {
      const tickferry_handler_stats fields{sizeof fields, handler.name.c_str(), handler.runs,
                                           fields_of(handler.wait), fields_of(handler.run)};
      visit(context, &fields);
    }
  });
}

tickferry_result tickferry_owner_create(tickferry_site* site, tickferry_owner** owner) {
  return guarded(owner, "owner", [&] { return owners.make(sites.at(site).site); });
}

tickferry_result tickferry_owner_revoke(tickferry_owner* owner) {
  return guarded([&] { return owners.at(owner).revoke(); });
}

tickferry_result tickferry_owner_destroy(tickferry_owner* owner) {
  return guarded([&] { owners.destroy(owner); });
}
