#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "net/raknet/guard.hpp"
#include "raknet_wire.hpp"
#include "tickferry/fault.hpp"

namespace tickferry::detail::raknet {
namespace {

using namespace std::chrono_literals;
using namespace test;
using testing::HasSubstr;
using testing::ThrowsMessage;

class RakNetGuard : public testing::Test {
 protected:
  bool passes(const Bytes& datagram) { return guard->passes(read_datagram(datagram), now); }
  bool sends(const WireMessage& message) { return passes(wire_datagram(datagrams++, {message})); }
  void start_again() {
    guard.emplace(max_frame);
    datagrams = 0;
  }
  /// From a new peer, all pass but the last.
  void expect_fault(const std::vector<WireMessage>& messages, const char* detail) {
    start_again();
    for (std::size_t index = 0; index + 1 < messages.size(); ++index) EXPECT_TRUE(sends(messages[index]));
    EXPECT_THAT([&] { sends(messages.back()); }, ThrowsMessage<Fault>(HasSubstr(detail)));
  }

  static constexpr std::uint32_t max_frame = 100'000;
  const Bytes body = Bytes(1000, 0xfe);
  std::optional<Guard> guard{max_frame};
  Guard::Time now;
  std::uint32_t datagrams = 0;
};

TEST_F(RakNetGuard, DropsWhatIsCutShortOrThatRakNetWouldMisread) {
  const Bytes whole = wire_datagram(0, {{.body = {1}, .number = 0, .order = 0, .sequence = 0, .pieces = 2}});
  for (std::ptrdiff_t size = 5; size < std::ssize(whole); ++size)
    EXPECT_FALSE(passes({whole.begin(), whole.begin() + size})) << size;
  EXPECT_FALSE(sends({.body = body, .number = 0, .pieces = 0}));
  EXPECT_FALSE(sends({.body = body, .number = 0, .pieces = 2, .piece = 2}));
  EXPECT_FALSE(sends({.body = body, .number = 0, .pieces = 2, .spare_bits = 1}));
  EXPECT_FALSE(sends({.body = body, .pieces = 2}));
  EXPECT_FALSE(sends({.body = body, .number = 0, .order = 0, .channel = 32}));
  EXPECT_FALSE(passes(wire_knock(1400)));
  EXPECT_EQ(guard->held(), 0U);
  Bytes padded = whole;
  padded.resize(100);
  EXPECT_TRUE(passes(padded));
}

TEST_F(RakNetGuard, DropsLongRangesAndFarNumbers) {
  for (const std::uint8_t kind : {wire_arrived, wire_missing}) {
    EXPECT_TRUE(passes(wire_receipts(kind, 7, 2000)));
    EXPECT_FALSE(passes(wire_receipts(kind, 0, 0xffffff)));
    EXPECT_FALSE(passes(wire_receipts(kind, 7, 6)));
  }
  EXPECT_FALSE(sends({.body = body, .number = 999'999}));
  EXPECT_FALSE(passes(wire_datagram(60'000, {{.body = body, .number = 0, .pieces = 2}})));
  EXPECT_EQ(guard->held(), 0U);
}

TEST_F(RakNetGuard, EndsAPeerWhosePiecesAreTooManyOrDoNotFit) {
  for (const std::uint32_t count : {102U, 100'000'000U, UINT32_MAX})
    expect_fault({{.body = body, .number = 0, .pieces = count}}, "max_frame = 100000");
  expect_fault({{.body = {1}, .number = 0, .pieces = 5000, .piece = 4999}}, "max_frame = 100000");
  const WireMessage first{.body = body, .number = 0, .pieces = 3};
  expect_fault({first, {.body = body, .number = 1, .pieces = 50, .piece = 49}}, "do not fit");
  expect_fault({first, {.body = body, .number = 1, .pieces = 3, .piece = 0}}, "do not fit");
  expect_fault({first, {.body = body, .number = 1, .order = 0, .pieces = 3, .piece = 1}}, "do not fit");
}

TEST_F(RakNetGuard, EndsAPeerThatWouldJamTheOrder) {
  expect_fault({{.body = body, .number = 0, .order = 1}, {.body = body, .number = 1, .order = 1}}, "order");
  expect_fault({{.body = body, .order = 1, .sequence = 1U << 20U}}, "order");
  expect_fault({{.body = body, .number = 0, .order = 1U << 23U}}, "order");
}

TEST_F(RakNetGuard, BoundsAllThatWaits) {
  const std::vector<std::function<WireMessage(std::uint32_t)>> ways{
      [&](std::uint32_t n) { return WireMessage{.body = body, .number = n, .order = n + 1}; },
      [&](std::uint32_t n) { return WireMessage{.body = {1}, .order = 1, .sequence = n}; },
      [&](std::uint32_t n) {
        return WireMessage{.body = {1}, .number = n, .pieces = 300, .split = static_cast<std::uint16_t>(n)};
      }};
  for (const auto& way : ways) {
    start_again();
    const auto flood = [&] {
      for (std::uint32_t count = 0; guard->held() < 8'000'000; ++count) ASSERT_TRUE(sends(way(count)));
    };
    EXPECT_THAT(flood, ThrowsMessage<Fault>(HasSubstr("max_frame = 100000")));
  }
}

TEST_F(RakNetGuard, HoldsNothingOnceRepeatedAndReversedPiecesHaveAllCome) {
  for (std::uint32_t round = 0; round < 3; ++round) {
    for (std::uint32_t left = 200; left-- > 0;) {
      const std::uint32_t number = round * 200 + left;
      const WireMessage piece{.body = body,
                              .number = number,
                              .order = number / 100,
                              .pieces = 100,
                              .piece = left % 100,
                              .split = static_cast<std::uint16_t>(left / 100)};
      if (left == 0) {
        EXPECT_GT(guard->held(), 199'000U);
      }
      ASSERT_TRUE(sends(piece) && sends(piece));
    }
    EXPECT_LT(guard->held(), 100U);
  }
}

TEST_F(RakNetGuard, TakesCountersToWrap) {
  for (std::uint32_t number = 0; number < 40'000'000; number += 50'000)
    ASSERT_TRUE(passes(wire_datagram(number, {{.body = {1}}})));
  start_again();
  EXPECT_TRUE(sends({.body = body, .number = 0xffffff, .pieces = 2}));  // the one before the first: a repeat
  EXPECT_TRUE(sends({.body = body, .number = 0, .order = 0xffffff}));
  EXPECT_EQ(guard->held(), 0U);
}

TEST_F(RakNetGuard, AFloodWaitsForTheNextSecond) {
  const std::vector<WireMessage> tiny(300, {.body = {1}});
  while (datagrams < 1000 && passes(wire_datagram(datagrams, tiny))) ++datagrams;
  EXPECT_LT(datagrams, 300U);
  now += 1s;
  EXPECT_TRUE(passes(wire_datagram(datagrams, tiny)));
}

}  // namespace
}  // namespace tickferry::detail::raknet
