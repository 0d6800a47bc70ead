#pragma once
#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "net/acceptor.hpp"
#include "net/driver.hpp"
#include "tickferry/snapshot.hpp"

namespace tickferry::detail {

/// One listener, which its runtime, its endpoint and its handles share. Any thread.
class ListenerState final : public Acceptor {
 public:
  std::optional<Caller> accept() override;
  void note_opened(bool accepted) override { queue->count(accepted); }
  void set_status(std::string_view text);
  /// Before its driver stops.
  void unbind();

  // Fixed once it is in the table.
  std::string name;
  std::string site;
  Url url;  // with the port in use
  std::string pool;
  CodecOptions codec;
  std::optional<Identity> identity;
  std::shared_ptr<AcceptQueue> queue;
  std::shared_ptr<Provenance> provenance;

  void bind(Bound bound);

 private:
  std::mutex mutex_;
  std::function<void(std::string_view)> set_status_;
};

/// A runtime's listeners, and the drivers that serve them and its outgoing connections. Any thread. It starts
/// no thread until it is used.
class Listeners {
 public:
  /// Has a drain of the site call the acceptor.
  using Notify = std::function<void(std::shared_ptr<Acceptor>)>;

  explicit Listeners(TransportDriver::Logger log,
                     std::unique_ptr<Resolver> resolver = std::make_unique<Resolver>())
      : log_{std::move(log)}, resolver_{std::move(resolver)} {}
  ~Listeners() { stop(); }

  /// These two throw as those of Endpoint do. `shared_identity` is that of the configuration's `[handshake]`.
  Listener listen(std::string_view url, ListenOptions options, const Config& config,
                  const std::optional<Identity>& shared_identity, const std::string& site, Notify notify);
  /// What to open. After close(), its transport leads nowhere.
  Acceptor::Caller connect(std::string_view url, ConnectOptions options, const Config& config);

  /// Throws as Runtime::listener().
  [[nodiscard]] Listener find(std::string_view name) const;
  /// Null if there is none. A run of slashes counts as one, since a proxy may merge those of a path. No two
  /// names differ only in that.
  [[nodiscard]] std::shared_ptr<ListenerState> addressed_as(std::string_view name) const;
  /// It waits for no driver.
  [[nodiscard]] std::vector<ListenerSnapshot> describe() const;
  /// What stop() would wait for.
  [[nodiscard]] std::vector<std::string> stuck() const;

  /// The first step of a shutdown: nobody comes in any more. Open connections go on.
  void close();
  /// Delivers what the transports still hold, for a moment, and then frees the ports and joins the threads.
  void stop();

 private:
  /// Listening and connecting each have their own, since listen() may read files, and connect() must not
  /// wait.
  struct Drivers {
    std::mutex mutex;  // held during a call to one of them, and taken before `mutex_`
    std::map<std::string_view, std::unique_ptr<TransportDriver>> by_component;
  };

  TransportDriver& driver_for(const Scheme& scheme, Drivers& drivers);
  [[nodiscard]] std::vector<std::shared_ptr<ListenerState>> all() const;
  [[nodiscard]] std::string unused_name(const Url& url) const;

  const TransportDriver::Logger log_;
  const std::shared_ptr<UsedTokens> used_tokens_ = std::make_shared<UsedTokens>();
  std::atomic<bool> warned_of_simulation_{false};  // for all outgoing connections, which may be thousands
  Drivers listening_;
  Drivers connecting_;
  mutable std::mutex mutex_;
  std::unique_ptr<Resolver> resolver_;  // taken away only after the last call to a driver
  std::vector<std::shared_ptr<ListenerState>> listeners_;
  bool closed_ = false;
};

}  // namespace tickferry::detail
