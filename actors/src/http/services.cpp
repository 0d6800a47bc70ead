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
  explicit HttpServices(const OperationsConfig& config)
      : operations{config}, inspector_places{config.threads} {}

  http::OperationRoutes operations;           // there with no listener too, so that expose() behaves the same
  http::Places inspector_places;              // for the actions on that port
  std::optional<http::HistoryRoute> history;  // only with an inspector's listener
  std::vector<std::shared_ptr<http::Listener>> listeners;
};

namespace {

constexpr std::size_t inspector_threads = 2;
constexpr std::size_t refusing_threads = 1;  // answers while every operation's place is taken

using Token = std::optional<std::string>;

Token token_of(const std::string& table, const auto& settings) {
  if (!settings.token_file.empty()) return http::token_from_file(settings.token_file, table + ".token_file");
  if (!settings.token_env.empty())
    return http::token_from_environment(settings.token_env, table + ".token_env");
  return std::nullopt;
}

/// What one table's `listen` and certificate come to.
struct HttpPort {
  HttpPort(const std::string& table, const auto& settings, const std::shared_ptr<Log>& log) {
    if (!settings.certificate_file.empty()) {
      certificate = std::make_shared<tls::Certificate>(
          table + '.', settings.certificate_file, settings.key_file,
          [log](LogLevel level, std::string_view text) { log->write(level, text); });
    }
    try {
      const auto address = parse_address(settings.listen);
      if (!address) throw std::runtime_error{"it is not an address"};
      host = address->host;
      socket = platform::listen_on(host, address->port);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error{table + ".listen: cannot listen on " + settings.listen + ": " + error.what()};
    }
    number = platform::local_port(socket.get());
  }

  std::shared_ptr<tls::Certificate> certificate;
  std::string host;
  platform::Descriptor socket;
  std::uint16_t number = 0;
};

std::uint16_t serve_inspector(RuntimeState& runtime, HttpServices& services, const Config& config,
                              const Token& operations_token) {
  const Token token = token_of("inspector", config.inspector);
  HttpPort port{"inspector", config.inspector, runtime.log};
  // Off loopback the inspector has a token, and scrapers know the machine by names that it cannot know.
  const bool any_host = !is_loopback(port.host);
  const http::Access readers{port.host, any_host, token, port.certificate != nullptr};
  std::optional<http::Access> operators;
  if (operations_token) operators.emplace(port.host, any_host, operations_token, port.certificate != nullptr);

  services.history.emplace(runtime);
  const auto route = [&runtime, &services, readers, operators](const http::Request& request) {
    if (http::is_action(request)) {
      if (!operators)
        throw http::Refusal{403, "an action needs operations.token_file or operations.token_env to be set"};
      // The host has opened this port for reading, and may keep its operations from the network.
      if (operators->exposes_token())
        throw http::Refusal{403, "off loopback, an action on this port needs inspector.certificate_file"};
      operators->check_behind_proxy(request);
      return http::answer_action(runtime, services.inspector_places, request);
    }
    // A browser sends no token when it opens an address.
    const bool for_page = request.path == "/" && request.only_reads();
    for_page ? readers.check_host_and_origin(request) : readers.check(request);
    return http::answer_inspection(runtime, *services.history, request);
  };
  services.listeners.push_back(http::start_listener(
      std::move(port.socket), "tf-inspect", inspector_threads, route, http::health_path, port.certificate,
      {http::is_action, operators ? config.operations.threads + refusing_threads : 0}));
  return port.number;
}

std::uint16_t serve_operations(RuntimeState& runtime, HttpServices& services, const OperationsConfig& config,
                               const Token& token) {
  HttpPort port{"operations", config, runtime.log};
  const http::Access access{port.host, false, token, port.certificate != nullptr};
  const auto route = [&runtime, &routes = services.operations, access](const http::Request& request) {
    access.check(request);
    return http::is_action(request) ? http::answer_action(runtime, routes.places(), request)
                                    : routes.answer(request);
  };
  services.listeners.push_back(http::start_listener(
      std::move(port.socket), "tf-ops", config.threads + refusing_threads, route, "", port.certificate));
  return port.number;
}

}  // namespace

void start_http_services(RuntimeState& runtime) {
  const Config config = *runtime.config.get();
  auto services = std::make_shared<HttpServices>(config.operations);
  const bool inspects = !config.inspector.listen.empty();
  const bool operates = !config.operations.listen.empty();
  const Token token = inspects || operates ? token_of("operations", config.operations) : std::nullopt;
  if (inspects) runtime.ports.inspector = serve_inspector(runtime, *services, config, token);
  if (operates) runtime.ports.operations = serve_operations(runtime, *services, config.operations, token);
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
