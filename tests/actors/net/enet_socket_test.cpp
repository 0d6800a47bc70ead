// ENet on a socket that is sent junk, and that refuses to send.
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <future>

#include "actors/net/enet_rig.hpp"
#include "support/relay.hpp"

namespace tickferry::test {
std::atomic<std::uint16_t> barred_port{0};
}

// As a firewall does, for the whole test program.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t sendmsg(int socket, const msghdr* message, int flags) {
  const auto* to = static_cast<const sockaddr_in*>(message->msg_name);
  if (to == nullptr || to->sin_family != AF_INET || ntohs(to->sin_port) != tickferry::test::barred_port)
    return syscall(SYS_sendmsg, socket, message, flags);
  usleep(200);  // so that a host which tries again and again never gets to its other peers
  errno = EPERM;
  return -1;
}

namespace tickferry::test {
namespace {

TEST(EnetSocket, PeersToWhichTheSystemRefusesToSendHoldUpNoOther) {
  const EnetOptions options{.timeout = 1h, .drain_timeout = 0ms};
  EnetHost server = EnetHost::listen(loopback, 0, options);
  EnetHost barred = EnetHost::client(loopback, options);
  EnetHost healthy = EnetHost::client(loopback, options);
  std::vector<End> callers;
  std::vector<End> served;
  for (int count = 0; count <= 100; ++count) {
    callers.emplace_back((count < 100 ? barred : healthy).connect(loopback, server.port()));
    served.emplace_back(accept_one(server));
  }
  barred_port = barred.port();
  for (const End& end : served) end.push(Bytes(60'000, 1));
  callers.back().push({2});
  EXPECT_TRUE(eventually([&] { return callers.back().inlet->after(0).frames.size() == 1; }));
  EXPECT_TRUE(eventually([&] { return served.back().inlet->after(0).frames.size() == 1; }));
  barred_port = 0;
}

TEST(EnetSocket, EmptyAndOversizedDatagramsTakeNoRoomFromAPlayers) {
  std::promise<void> held;
  std::promise<void> released;
  int calls = 0;
  EnetHost server = EnetHost::listen(
      loopback, 0, {.socket_buffer = 64 << 10, .timeout = 1h, .admit = [&](std::string_view /*address*/) {
                      if (++calls == 2) held.set_value(), released.get_future().wait();
                      return true;
                    }});
  EnetHost client = EnetHost::client(loopback, {.timeout = 1h});
  const End player{client.connect(loopback, server.port())};
  const End served{accept_one(server)};
  const End second{client.connect(loopback, server.port())};
  held.get_future().wait();  // the I/O thread reads nothing now

  const detail::platform::Descriptor socket = detail::platform::open_udp_socket();
  sockaddr_in to{};
  to.sin_family = AF_INET;
  to.sin_port = htons(server.port());
  to.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const Bytes junk(4097, 0xFF);
  for (std::size_t count = 0; count < 1000; ++count)
    sendto(socket.get(), junk.data(), count % 2 * junk.size(), 0, reinterpret_cast<const sockaddr*>(&to),
           sizeof to);
  player.push({1}, Reliability::unreliable);
  player.inlet->when_delivered();
  released.set_value();
  player.push({2});
  player.inlet->when_delivered();
  EXPECT_TRUE(eventually([&] { return served.inlet->after(1).frames.back() == Bytes{2}; }));
  EXPECT_EQ(served.inlet->after(1).frames.size(), 2U);
}

}  // namespace
}  // namespace tickferry::test
