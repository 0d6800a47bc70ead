// How a listener reads a request, whatever its route.
#include "http/listener.hpp"

#include <random>

#include "actors/http/http_rig.hpp"

namespace tickferry::test {
namespace {

const std::string chunked_post =
    "POST /ops/%68eal+?timeout=1+%73&&flag#rest HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n"
    "3;note=x\r\none\r\nA\r\n0123456789\r\n0\r\nTrailer: t\r\n\r\n";
const std::string sized_post = "POST / HTTP/1.0\r\nContent-Length: 5\r\n\r\nfirstsecond";

/// Its route says what it was asked.
class HttpListener : public testing::Test {
 protected:
  /// Sends `bytes` in pieces of 1 to `most` bytes, and gives the answer's body or its refusal.
  std::string ask(std::string_view bytes, std::size_t most) {
    const Client client{port_};
    while (!bytes.empty()) {
      const std::string_view piece = bytes.substr(0, 1 + random() % most);
      bytes.remove_prefix(piece.size());
      client.send(piece);
      std::this_thread::yield();
    }
    client.finish_sending();
    const Answer answer = client.answer();
    return answer.status == 200 ? answer.body : "refused " + std::to_string(answer.status);
  }

  std::minstd_rand random{1};

 private:
  static detail::http::Response describe(const detail::http::Request& request) {
    std::string text = request.method + " " + request.path;
    for (const auto& [name, value] : request.parameters)
      text.append(" ").append(name).append("=").append(value);
    return {200, text + " " + request.read_body(64)};
  }

  detail::platform::Descriptor socket_ = detail::platform::listen_on("127.0.0.1", 0);
  std::uint16_t port_ = detail::platform::local_port(socket_.get());
  std::shared_ptr<void> listener_ = detail::http::start_listener(std::move(socket_), "test", 1, describe, "");
};

TEST_F(HttpListener, ARequestIsTheSameHoweverItsBytesAreSplit) {
  for (std::size_t most = 1; most < 40; ++most) {
    EXPECT_EQ(ask(chunked_post, most), "POST /ops/heal+ flag= timeout=1 s one0123456789");
    EXPECT_EQ(ask(sized_post, most), "POST / first");
    EXPECT_EQ(ask("POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", most), "POST / ");
  }
}

TEST_F(HttpListener, TheHeadsLimitIsExact) {
  const auto head_of = [](std::size_t size) {
    return "GET / HTTP/1.0\r\nX: " + std::string(size - 23, 'x') + "\r\n\r\n";
  };
  for (const std::size_t most : {100U, 100'000U}) {
    EXPECT_EQ(ask(head_of(32768), most), "GET / ");
    EXPECT_EQ(ask(head_of(32769), most), "refused 431");
  }
}

TEST_F(HttpListener, DamagedBytesAreReadOrRefusedAsTheClientsFault) {
  constexpr std::string_view damage = "\r\n\r\n0019aF;:=% \"\xff";
  std::size_t refused = 0;
  for (std::size_t round = 0; round < 1000; ++round) {
    std::string bytes = round % 4 == 0 ? sized_post : chunked_post;
    for (std::size_t edits = 1 + random() % 3; edits != 0; --edits) {
      const std::size_t place = bytes.size() - 1 - random() % (round % 2 == 0 ? bytes.size() : 45);
      const std::size_t removed = random() % 2;
      const std::size_t added = random() % 3;
      bytes.replace(place, removed, damage.substr(random() % damage.size(), added));
    }
    const std::string result = ask(bytes, 200);
    if (!result.starts_with("refused")) continue;
    ++refused;
    ASSERT_THAT(result, testing::AnyOf("refused 400", "refused 413")) << bytes;
  }
  EXPECT_GT(refused, 250U);
}

}  // namespace
}  // namespace tickferry::test
