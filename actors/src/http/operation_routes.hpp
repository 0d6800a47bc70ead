#pragma once
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "http/message.hpp"
#include "http/places.hpp"
#include "tickferry/config.hpp"
#include "tickferry/detail/operation.hpp"
#include "tickferry/detail/site_control.hpp"

namespace tickferry::detail::http {

/// The status code, `outcome`, `ran` and `error` of a job.
Response response_to_status(const Status& status);

/// `POST /ops/NAME`. Any thread.
class OperationRoutes {
 public:
  explicit OperationRoutes(OperationsConfig config) : config_{std::move(config)} {}

  /// Empties `operation`. Throws std::invalid_argument for a name that is taken or unfit for a path.
  void add(std::string_view name, Origin origin, Operation& operation, const Owner* owner);
  Response answer(const Request& request);
  /// Ends the waits of the operations in progress, and answers later ones as `closed`.
  void close();
  /// The actions on the same listener take these too.
  Places& places() noexcept { return places_; }

 private:
  struct Exposed {
    Exposed(Origin from, Operation* operation, const Owner* owner);

    const Origin origin;
    const OwnedClosure closure;
  };
  using Table = std::map<std::string, std::shared_ptr<const Exposed>>;

  std::shared_ptr<const Exposed> find(const std::string& path);
  [[nodiscard]] Duration timeout_of(const Request& request) const;
  Response run(const Exposed& exposed, const OperationCall& call);
  void wait_for(Job& job);

  const OperationsConfig config_;
  Places places_{config_.threads};
  std::atomic<bool> closed_{false};
  std::mutex mutex_;  // never held around the host's code
  Table by_path_;     // a revoked one stays until another is added
  std::multiset<Job*> awaited_;
};

}  // namespace tickferry::detail::http
