#include "http/services.hpp"

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "http/access.hpp"
#include "http/history_route.hpp"
#include "http/listener.hpp"
#include "http/operation_routes.hpp"
#include "http/routes.hpp"
#include "runtime/runtime_state.hpp"
#include "tickferry/detail/config_values.hpp"

namespace tickferry::detail {

struct HttpServices {
  explicit HttpServices(const OperationsConfig& config) : operations{config} {}

  http::OperationRoutes operations;           // there with no listener too, so that expose() behaves the same
  std::optional<http::HistoryRoute> history;  // only with an inspector's listener
  std::vector<std::shared_ptr<http::Listener>> listeners;
};

namespace {

constexpr std::size_t inspector_threads = 2;
constexpr std::size_t refusing_threads = 1;  // answers while every operation's place is taken

/// Starts the listener of one table behind its guard, and returns its port.
template <class Settings>
std::uint16_t serve(HttpServices& services, const Settings& settings, const std::shared_ptr<Log>& log,
                    std::size_t threads, http::Route route) {
  constexpr bool inspects = std::is_same_v<Settings, InspectorConfig>;
  const std::string table = inspects ? "inspector" : "operations";
  if (settings.listen.empty()) return 0;
  std::optional<std::string> token;
  if (!settings.token_file.empty()) token = http::token_from_file(settings.token_file, table + ".token_file");
  if (!settings.token_env.empty())
    token = http::token_from_environment(settings.token_env, table + ".token_env");
  std::shared_ptr<tls::Certificate> certificate;
  if (!settings.certificate_file.empty()) {
    certificate = std::make_shared<tls::Certificate>(
        table + '.', settings.certificate_file, settings.key_file,
        [log](LogLevel level, std::string_view text) { log->write(level, text); });
  }

  const auto address = parse_address(settings.listen);
  platform::Descriptor socket;
  try {
    if (!address) throw std::runtime_error{"it is not an address"};
    socket = platform::listen_on(address->host, address->port);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error{table + ".listen: cannot listen on " + settings.listen + ": " + error.what()};
  }
  // Off loopback the inspector has a token, and scrapers know the machine by names that it cannot know.
  const http::Access access{address->host, inspects && !is_loopback(address->host), token,
                            certificate != nullptr};
  const auto guarded = [access, inner = std::move(route)](const http::Request& request) {
    // A browser sends no token when it opens an address.
    const bool for_page = inspects && request.path == "/" && request.only_reads();
    for_page ? access.check_host_and_origin(request) : access.check(request);
    return inner(request);
  };
  const std::uint16_t port = platform::local_port(socket.get());
  services.listeners.push_back(http::start_listener(std::move(socket), inspects ? "tf-inspect" : "tf-ops",
                                                    threads, guarded, inspects ? http::health_path : "",
                                                    certificate));
  return port;
}

}  // namespace

void start_http_services(RuntimeState& runtime) {
  const Config config = *runtime.config.get();
  auto services = std::make_shared<HttpServices>(config.operations);
  if (!config.inspector.listen.empty()) services->history.emplace(runtime);
  runtime.ports.inspector = serve(*services, config.inspector, runtime.log, inspector_threads,
                                  [&runtime, &history = services->history](const http::Request& request) {
                                    return http::answer_inspection(runtime, *history, request);
                                  });
  runtime.ports.operations = serve(
      *services, config.operations, runtime.log, config.operations.threads + refusing_threads,
      [&runtime, &routes = services->operations](const http::Request& request) {
        return request.path.starts_with(http::recordings_path) ? http::answer_recording(runtime, request)
                                                               : routes.answer(request);
      });
  runtime.http = std::move(services);
}

void close_operations(RuntimeState& runtime) { runtime.http->operations.close(); }

void add_operation(RuntimeState& runtime, DrainSite& site, std::string_view name, Operation& operation,
                   const Owner* owner) {
  const auto has_site = [&](const auto& endpoint) { return &endpoint.second->site == &site; };
  if (std::none_of(runtime.endpoints.begin(), runtime.endpoints.end(), has_site))
    throw std::invalid_argument{"the endpoint belongs to another runtime"};
  if (!runtime.http)
    throw std::logic_error{"this runtime was built by tickferry::core, which has no operations"};
  runtime.http->operations.add(name, SiteControl::origin_of(site, owner), operation, owner);
}

}  // namespace tickferry::detail
