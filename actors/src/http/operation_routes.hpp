#pragma once
#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "http/message.hpp"
#include "tickferry/config.hpp"
#include "tickferry/detail/operation.hpp"

namespace tickferry::detail::http {

/// `POST /ops/NAME`. Any thread.
class OperationRoutes {
 public:
  explicit OperationRoutes(OperationsConfig config) : config_{std::move(config)} {}

  /// Throws std::invalid_argument for a name that is taken or unfit for a path.
  void add(std::string_view name, Operation operation);
  Response answer(const Request& request);

 private:
  const Operation& find(const std::string& path);
  [[nodiscard]] Duration timeout_of(const Request& request) const;

  const OperationsConfig config_;
  std::atomic<std::size_t> in_progress_{0};
  std::mutex mutex_;
  std::map<std::string, Operation> by_path_;  // only grows, so its values can be used without the lock
};

}  // namespace tickferry::detail::http
