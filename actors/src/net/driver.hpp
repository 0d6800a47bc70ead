#pragma once
// What a transport's folder implements for its URL schemes. The schemes are listed in config/src/url.cpp.
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "net/accept_queue.hpp"
#include "net/resolver.hpp"
#include "net/used_tokens.hpp"
#include "tickferry/detail/url.hpp"
#include "tickferry/listener.hpp"

namespace tickferry::detail {

/// Where a listener's or a client's options name none.
inline constexpr Duration usual_timeout = std::chrono::seconds{10};

/// What a batch of that size can become. Never 0.
std::size_t largest_frame(Format format, std::size_t batch) noexcept;

/// Its options have been checked, and their format is set.
struct ListenRequest {
  const Url& url;
  const std::vector<std::string>& hosts;  // the numeric addresses of its host, IPv4 first; at least one
  const ListenOptions& options;
  const Limits& limits;
  std::shared_ptr<AcceptQueue> queue;         // which has `options.admit`
  std::shared_ptr<UsedTokens> used_tokens{};  // the runtime's
  BedrockConfig bedrock{};
};

/// Likewise.
struct ConnectRequest {
  const Url& url;
  const ConnectOptions& options;
  const Limits& limits;
  Resolver& resolver;  // for this call only; its last answer comes before TransportDriver::stop()
};

struct Bound {
  std::uint16_t port = 0;
  /// For Listener::set_status(), if the scheme has one. Any thread, and never after TransportDriver::stop().
  std::function<void(std::string_view)> set_status{};
};

/// One component's sockets and threads in one runtime, which makes one to listen and another to connect, each
/// when it first needs it. Calls come from any thread, one at a time. Its transports may outlive it.
class TransportDriver {
 public:
  /// Any thread.
  using Logger = std::function<void(LogLevel, std::string_view)>;

  /// Ends what is still open, frees the ports and joins the threads.
  virtual ~TransportDriver() = default;

  /// Offers peers to the queue from now on. Throws std::runtime_error if the port or a file cannot be used.
  virtual Bound listen(const ListenRequest& request) = 0;
  /// It never blocks, and frames may be sent at once. What goes wrong on the way goes to Inlet::failed().
  virtual std::unique_ptr<Transport> connect(const ConnectRequest& request) = 0;
  /// The last call before the destructor. It begins to deliver what is left, for a moment, and does not wait.
  virtual void stop() = 0;
};

/// A component that this program has linked. They are all made before main(), and before the host's statics.
class Component {
 public:
  using Make = std::unique_ptr<TransportDriver> (*)(const TransportDriver::Logger& log);

  Component(std::string_view name, Make make) noexcept;
  /// Null if it is not linked.
  static Make find(std::string_view name) noexcept;

 private:
  std::string_view name_;
  Make make_;
  const Component* next_;
};

}  // namespace tickferry::detail

/// Once in a component, outside any namespace. tickferry_add_transport() has the linker ask for this symbol,
/// so that linking the library is enough.
#define TICKFERRY_COMPONENT(NAME, MAKE)                                     \
  extern "C" const tickferry::detail::Component tickferry_component_##NAME; \
  [[gnu::init_priority(101)]] const tickferry::detail::Component tickferry_component_##NAME { #NAME, MAKE }
