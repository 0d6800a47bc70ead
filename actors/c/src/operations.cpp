// Operations, and the servers of bare sites.
#include <atomic>

#include "http/snapshot_json.hpp"
#include "jobs.hpp"
#include "runtimes.hpp"
#include "sites.hpp"
#include "tickferry/detail/operation.hpp"
#include "tickferry/detail/process_exit.hpp"
#include "tickferry/site_server.hpp"

namespace tickferry::c {
namespace {

/// A host's handler, under an owner of its own, so that it goes with its operation.
struct OperationHandler {
  OperationHandler(DrainSite& site, std::string_view name, tickferry_handler handler, Context& context)
      : owner{site} {
    static std::atomic<std::uint64_t> last{0};
    address += std::to_string(++last);
    add_host_handler(detail::SiteControl::origin_of(owner), name, address, handler, context);
  }

  Owner owner;
  std::string address{'\0'};  // which no request from C can name
};

detail::OperationResult answer_with_bytes(const detail::OperationCall& call, detail::Job& job) {
  const Reply<Payload> reply = detail::collect_reply<Payload>(
      job, call.key.empty() ? &detail::move_value<Payload> : &detail::copy_value<Payload>);
  detail::OperationResult result{.status = reply};
  if (reply && !reply.value().empty()) result.json.emplace(reply.value().begin(), reply.value().end());
  if (!reply && reply.outcome == Outcome::done) result.status.outcome = Outcome::dropped;  // with its owner
  return result;
}

void expose_handler(detail::RuntimeState& runtime, DrainSite& site, const tickferry_owner* owner,
                    const char* name, tickferry_handler handler, Context& context) {
  const Owner* const through = owner_on(site, owner);
  detail::Operation operation{.submit = {}, .answer = answer_with_bytes};
  operation.submit = [kept = std::make_shared<OperationHandler>(site, required(name, "name"), handler,
                                                                context)](const detail::OperationCall& call) {
    detail::Job* const job = detail::make_message_job(NamedMessage{{call.json.begin(), call.json.end()}});
    return detail::submit_operation(call, job, typeid(NamedMessage), &detail::heap_bytes_at<Payload>,
                                    kept->address);
  };
  detail::add_operation(runtime, site, name, operation, through);
}

struct HeldServer {
  HeldServer(Site& bare, const Config& config, RuntimeOptions options)
      : site{bare}, server{bare.site, config, std::move(options.log_sink)} {
    site.served = true;
  }

  Site& site;
  SiteServer server;
};

constinit HandleTable<tickferry_server, HeldServer> servers;

}  // namespace
}  // namespace tickferry::c

using namespace tickferry;
using namespace tickferry::c;

tickferry_result tickferry_runtime_expose(tickferry_runtime* runtime, const char* site,
                                          tickferry_owner* owner, const char* name, tickferry_handler handler,
                                          void* context, tickferry_free free_context) {
  Context held{context, free_context};
  return guarded([&] {
    const Runtime& found = runtime_at(runtime);
    expose_handler(detail::state_of(found), endpoint_named(found, site).site(), owner, name, handler, held);
  });
}

tickferry_result tickferry_site_serve(tickferry_site* site, const tickferry_runtime_options* options,
                                      tickferry_server** server) {
  if (server != nullptr) *server = nullptr;
  return guarded([&] {
    start_from(options, [&](const Config& config, RuntimeOptions chosen) {
      tickferry_server*& made = cleared(server, "server");
      Site& found = sites.at(site);
      if (found.of_runtime) throw std::invalid_argument{"this site is a runtime's, which serves it"};
      if (found.served) throw std::logic_error{"this site is served already"};
      made = servers.make(found, config, std::move(chosen));
    });
  });
}

tickferry_result tickferry_server_destroy(tickferry_server* server) {
  return guarded([&] {
    if (detail::other_threads_are_gone()) return;
    Site& site = servers.at(server).site;
    servers.destroy(server);
    site.served = false;
  });
}

tickferry_result tickferry_server_expose(tickferry_server* server, tickferry_owner* owner, const char* name,
                                         tickferry_handler handler, void* context,
                                         tickferry_free free_context) {
  Context held{context, free_context};
  return guarded([&] {
    const SiteServer& found = servers.at(server).server;
    expose_handler(detail::state_of(found), found.site(), owner, name, handler, held);
  });
}

tickferry_result tickferry_server_ports(tickferry_server* server, tickferry_ports* ports) {
  return guarded([&] {
    const Output output{required(ports, "ports")};
    output.write(fields_of(servers.at(server).server.ports()));
  });
}

tickferry_result tickferry_server_snapshot(tickferry_server* server, char** json) {
  return guarded(json, "json", [&] {
    return text_for_host(detail::http::snapshot_to_json(servers.at(server).server.snapshot()));
  });
}
