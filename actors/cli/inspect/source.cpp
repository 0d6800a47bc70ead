#include "source.hpp"

#include <memory>

#include "http/snapshot_json.hpp"
#include "http_client.hpp"
#include "remote/remote_inspector.hpp"

namespace tickferry::cli {

Source make_source(const std::string& address, const SourceOptions& options,
                   const detail::platform::Event& interrupt) {
  const Duration timeout = options.timeout;
  if (!options.remote.certificate_file.empty()) {
    return [remote = std::make_shared<detail::RemoteInspector>(options.remote), to = server_address(address),
            timeout](std::optional<std::size_t> /*connections*/) {
      return remote->fetch(to.host, to.port, timeout);
    };
  }
  return [client = HttpClient{address, options.token_file, options.remote.ca_file}, timeout,
          &interrupt](std::optional<std::size_t> connections) {
    const HttpClient::Query query{
        .target = connections ? "/snapshot?connections=" + std::to_string(*connections) : "/snapshot",
        .timeout = timeout,
        .max_mib = 64,
        .if_not_http = "for a [remote] port, give --ca, --cert and --key"};
    return detail::http::snapshot_from_json(client.get(query, interrupt));
  };
}

}  // namespace tickferry::cli
