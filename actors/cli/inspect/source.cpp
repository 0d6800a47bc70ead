#include "source.hpp"

#include <cstdlib>
#include <memory>
#include <stdexcept>

#include "http/access.hpp"
#include "http/snapshot_json.hpp"
#include "http/socket_stream.hpp"
#include "log.hpp"
#include "remote_inspector.hpp"
#include "tickferry/detail/config_values.hpp"

namespace tickferry::cli {
namespace {

namespace http = detail::http;

constexpr std::size_t max_answer_bytes = 64 << 20;
constexpr const char* token_variable = "TICKFERRY_TOKEN";

std::string token_of(const SourceOptions& options) {
  if (!options.token_file.empty()) return http::token_from_file(options.token_file, "--token-file");
  const char* const text = std::getenv(token_variable);
  return text != nullptr && *text != '\0' ? http::token_from_environment(token_variable, "the token") : "";
}

/// One request, bounded in bytes and in time whatever the server does.
class SnapshotRequest final : private httplib::ClientImpl {
 public:
  SnapshotRequest(const detail::Address& address, Duration timeout, const detail::platform::Event& interrupt)
      : ClientImpl{address.host, address.port},
        deadline_{std::chrono::steady_clock::now() + timeout},
        interrupt_{interrupt} {
    set_connection_timeout(timeout);
    set_decompress(false);
  }

  Snapshot fetch(const std::string& token) {
    if (!token.empty()) set_bearer_token_auth(token);
    const httplib::Result answer = Get("/snapshot");
    if (!answer) throw std::runtime_error{failure_};
    if (answer->status == 401) {
      throw std::runtime_error{token.empty() ? "it needs a token: give --token-file, or set TICKFERRY_TOKEN"
                                             : "it refused the token"};
    }
    if (answer->status != 200) {
      throw std::runtime_error{"it answered " + std::to_string(answer->status) + ": " +
                               detail::printable(answer->body.substr(0, answer->body.find('\n')), 200)};
    }
    return http::snapshot_from_json(answer->body);
  }

 private:
  bool process_socket(const Socket& socket, std::function<bool(httplib::Stream&)> exchange) override {
    http::SocketStream stream{socket.sock, {}, deadline_, interrupt_};
    stream.allow(max_answer_bytes);
    const bool answered = exchange(stream);
    failure_ = "it gave no HTTP answer; for a [remote] port, give --ca, --cert and --key";
    if (stream.too_slow()) failure_ = "it did not answer in time";
    if (stream.too_long()) failure_ = "its answer is larger than 64 MiB";
    return answered;
  }

  http::SocketStream::Deadline deadline_;
  const detail::platform::Event& interrupt_;
  std::string failure_ = "cannot connect; is it running, with [inspector] listen?";
};

}  // namespace

Source make_source(const std::string& address, const SourceOptions& options,
                   const detail::platform::Event& interrupt) {
  const auto parsed = detail::parse_address(address);
  if (!parsed) throw std::runtime_error{detail::printable(address) + " is not HOST:PORT"};
  const Duration timeout = options.timeout;
  if (!options.remote.certificate_file.empty()) {
    return [remote = std::make_shared<detail::RemoteInspector>(options.remote), to = *parsed, timeout] {
      return remote->fetch(to.host, to.port, timeout);
    };
  }
  return [to = *parsed, token = token_of(options), timeout, &interrupt] {
    return SnapshotRequest{to, timeout, interrupt}.fetch(token);
  };
}

}  // namespace tickferry::cli
