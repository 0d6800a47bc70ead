// The constructor of tickferry::core, whose users link no HTTP, TLS or UDP library.
#include "runtime/runtime_state.hpp"

namespace tickferry {

Runtime::Runtime(const Config& config, RuntimeOptions options) {
  std::vector<ConfigProblem> problems;
  const auto refuse = [&](const std::string& value, const char* key) {
    if (!value.empty())
      problems.push_back(
          {0, key, "this program links tickferry::core, which has no listeners; link tickferry::tickferry"});
  };
  refuse(config.inspector.listen, "inspector.listen");
  refuse(config.operations.listen, "operations.listen");
  refuse(config.remote.certificate_file, "remote.certificate_file");
  if (!problems.empty()) throw ConfigError{"configuration", std::move(problems)};

  state_ = detail::RuntimeState::make(config, std::move(options));
  state_->start();
}

}  // namespace tickferry
