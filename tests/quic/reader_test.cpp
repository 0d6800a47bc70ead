// How a listener's reader lets datagrams gather.
#include <gmock/gmock.h>

#include <memory>

#include "net/gathering.hpp"
#include "platform/udp_socket.hpp"
#include "support/eventually.hpp"

namespace tickferry::test::quic {
namespace {

using namespace std::chrono_literals;

Duration pause_after(std::size_t datagrams, Duration span, std::size_t peers) {
  detail::Gathering gathering;
  EXPECT_EQ(gathering.after(1, peers, TimePoint{1h}), 0ms);
  return gathering.after(datagrams, peers, TimePoint{1h} + span);
}

TEST(QuicGathering, ASmallOrQuietServerWaitsForNothing) {
  EXPECT_EQ(pause_after(8, 100us, 31), 0ms);
  EXPECT_EQ(pause_after(1, 2ms, 10'000), 0ms);
  EXPECT_EQ(pause_after(0, 10us, 200), 0ms);
}

TEST(QuicGathering, ABusyOneWaitsByItsSizeButNotUntilItsSocketIsFull) {
  EXPECT_EQ(pause_after(2, 500us, 100), 1ms);
  EXPECT_EQ(pause_after(8, 2ms, 200), 2ms);
  EXPECT_EQ(pause_after(8, 2ms, 10'000), 2ms);
  EXPECT_EQ(pause_after(200, 2ms, 10'000), 300us);
}

TEST(QuicGathering, ASocketTellsHowLongADatagramHasWaited) {
  using detail::platform::SocketAddress;
  using detail::platform::UdpSocket;
  const UdpSocket socket{SocketAddress::parse("127.0.0.1", 0), true};
  const detail::platform::Path to_itself{
      socket.address(), SocketAddress::parse("127.0.0.1", detail::platform::local_port(socket.get()))};
  const auto come = std::make_unique<std::array<UdpSocket::Incoming, UdpSocket::most_at_once>>();
  // Linux begins to stamp datagrams a moment after it is first asked to.
  EXPECT_TRUE(eventually([&] {
    const TimePoint sent = std::chrono::steady_clock::now();
    socket.send(to_itself, std::array<std::uint8_t, 1>{}, 1);
    if (!eventually(
            [&] { return std::chrono::steady_clock::now() > sent + 3ms && socket.receive(*come) != 0; }))
      return false;
    const Duration waited = come->front().waited;
    return UdpSocket::tells_waits ? waited >= 2ms && waited <= std::chrono::steady_clock::now() - sent
                                  : waited == 0ms;
  }));
  EXPECT_EQ(come->front().path.remote, to_itself.remote);
}

}  // namespace
}  // namespace tickferry::test::quic
