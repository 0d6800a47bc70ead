// What 0.2.0 adds for RakNet.
#include "check_0_1.hpp"
#include "tickferry/raknet.hpp"

int main() {
  const tickferry::RakNetOptions options{.total_waiting_bytes = 1 << 20,
                                         .admit = [](std::string_view address) { return address.empty(); }};
  CHECK(!options.admit("203.0.113.7:5000"));
  CHECK(options.total_waiting_bytes < tickferry::RakNetOptions{}.total_waiting_bytes);
}
