// A host with a CAF and an spdlog of its own, both in use while it loads, runs and unloads a plugin.
// Usage: rival_host PLUGIN
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include <caf/all.hpp>
#include <iostream>
#include <sstream>

#include "support/system.hpp"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::ostringstream lines;
  spdlog::set_default_logger(
      std::make_shared<spdlog::logger>("host", std::make_shared<spdlog::sinks::ostream_sink_mt>(lines)));
  spdlog::set_pattern("%v");
  caf::actor_system_config config;
  caf::actor_system system{config};
  const caf::scoped_actor self{system};
  const caf::actor loader = system.spawn<caf::detached>([file = std::string{argv[1]}]() -> caf::behavior {
    return {
        [file](int value) { return tickferry::test::Library{file}.function<int(int)>("plugin_run")(value); }};
  });

  for (int value = 1; value <= 3; ++value) {
    self->request(loader, std::chrono::minutes{2}, value)
        .receive([](int result) { spdlog::info("{}", result); },
                 [](const caf::error&) { spdlog::info("no answer"); });
  }
  self->send_exit(loader, caf::exit_reason::user_shutdown);
  std::cout << lines.str();
  return lines.str() == "2\n4\n6\n" ? 0 : 1;
}
