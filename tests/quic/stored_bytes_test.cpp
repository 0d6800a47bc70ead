// What every release must read from tests/compat/quic_0_3.wire, and write the same.
#include <fstream>

#include "quic/parts.hpp"
#include "support/paths.hpp"

namespace tickferry::test::quic {
namespace {

std::vector<std::string> stored(const std::string& kind) {
  std::ifstream file{source_path("tests/compat/quic_0_3.wire")};
  std::vector<std::string> found;
  for (std::string first, rest; file >> first && std::getline(file, rest);) {
    if (first == kind) found.push_back(unhex(rest.substr(0, rest.find('\r'))));
  }
  return found;
}

std::string counting(std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) bytes += static_cast<char>(bytes.size() % 251);
  return bytes;
}

Frames stored_reliable() { return {{0, "hello"}, {0, counting(64)}, {31, "!"}}; }
Frames stored_unreliable() { return {{1, "plain"}, {1, "sequenced"}, {1, "tracked"}, {1, counting(300)}}; }
constexpr std::array<std::uint64_t, 4> stored_receipts{1, 64, 16384, 1U << 30U};

TEST(QuicStoredBytes, AreRead) {
  q::Receiver server{Side::server, {1000, "the test's limit"}};
  server.take_stream(0, bytes_of(stored("client-stream").at(0)));
  EXPECT_EQ(server.token, "a.b.c");
  EXPECT_THAT(server.receipts, testing::ElementsAreArray(stored_receipts));

  q::Receiver client{Side::client, {1000, "the test's limit"}};
  for (std::size_t number = 0; const std::string& stream : stored("server-stream"))
    client.take_stream(number++, bytes_of(stream));
  EXPECT_EQ(take_frames(client), stored_reliable());
  const auto redirect = client.redirect.value_or(q::Receiver::Redirect{});
  EXPECT_EQ(redirect.url, "quic://localhost:7778");
  EXPECT_EQ(redirect.token, "d.e.f");

  for (const std::string& datagram : stored("server-datagram")) client.take_datagram(bytes_of(datagram));
  std::vector<std::uint64_t> tracked;
  tracked.reserve(client.inbound.frames.size());
  for (const q::Inbound::Frame& frame : client.inbound.frames) tracked.push_back(frame.receipt.value_or(0));
  EXPECT_THAT(tracked, testing::ElementsAre(0, 0, 3, 4));
  EXPECT_EQ(take_frames(client), stored_unreliable());
}

TEST(QuicStoredBytes, AreWritten) {
  const auto streams_of = [](q::Sender& sender) {
    std::vector<std::string> streams;
    for (const auto& [lane, bytes] : take_streams(sender)) streams.push_back(bytes);
    return streams;
  };
  q::Sender client;
  client.add_message(q::Message::token, bytes_of("a.b.c"));
  client.add_receipts(stored_receipts);
  EXPECT_EQ(streams_of(client), stored("client-stream"));

  q::Sender server;
  server.begin(253, {});
  for (const auto& [channel, frame] : stored_reliable())
    server.add(bytes_of(frame), {static_cast<std::uint8_t>(channel)}, {});
  server.add_message(q::Message::redirect, q::redirect_body("quic://localhost:7778", "d.e.f").view());
  EXPECT_EQ(streams_of(server), stored("server-stream"));

  for (unsigned index = 0; const auto& [channel, frame] : stored_unreliable()) {
    const auto reliability = index % 2 == 0 ? Reliability::unreliable : Reliability::unreliable_sequenced;
    server.add(bytes_of(frame), {static_cast<std::uint8_t>(channel), reliability, 1, index < 2 ? 0 : index},
               {});
    ++index;
  }
  EXPECT_EQ(take_datagrams(server), stored("server-datagram"));
}

TEST(QuicStoredBytes, TheNamesAndCodesStay) {
  EXPECT_EQ(q::protocol_name(Format::native), "tickferry/1");
  EXPECT_EQ(q::protocol_name(Format::raw), "tickferry-raw/1");
  EXPECT_EQ(q::identity_name, "identity.invalid");
  EXPECT_EQ(q::refused_token_code, 0x1'0000'0000U);
  EXPECT_EQ(q::refused_code, 0x1'0000'0001U);
}

}  // namespace
}  // namespace tickferry::test::quic
