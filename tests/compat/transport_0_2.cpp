// What 0.2.0 adds for transports.
#include "check_0_1.hpp"
#include "tickferry/enet.hpp"
#include "tickferry/runtime.hpp"

namespace {

using namespace tickferry;

struct Unordered final : Transport {
  explicit Unordered(int& count) : barriers{count} {}
  [[nodiscard]] TransportTraits traits() const override { return {}; }
  bool send(ByteView /*frame*/, Reliability /*reliability*/) override { return true; }
  void barrier() override { ++barriers; }
  [[nodiscard]] int address() const { return barriers; }  // a name that stays the host's own

  int& barriers;
};

}  // namespace

int main() {
  CHECK(EnetHost::listen("127.0.0.1", 0, {.total_waiting_bytes = 1 << 20}).port() != 0);

  int barriers = 0;
  Runtime runtime{Config::parse("network.async = false")};
  runtime.endpoint().open(std::make_unique<Unordered>(barriers)).activate();
  CHECK(barriers == 1);
}
