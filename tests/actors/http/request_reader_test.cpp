#include "http/request_reader.hpp"

#include <gmock/gmock.h>

#include <random>

namespace tickferry::detail::http {
namespace {

const std::string chunked_post =
    "POST /ops/%68eal+?timeout=1+%73&&flag#rest HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n"
    "3;note=x\r\none\r\nA\r\n0123456789\r\n0\r\nTrailer: t\r\n\r\n";
const std::string sized_post = "POST / HTTP/1.0\r\nContent-Length: 5\r\n\r\nfirstsecond";

/// What the reader makes of `bytes`, given in pieces of 1 to `most` bytes.
std::string read_in_pieces(std::string_view bytes, std::size_t most, std::minstd_rand& random) {
  const auto piece = [&] {
    const std::string_view next = bytes.substr(0, 1 + random() % most);
    bytes.remove_prefix(next.size());
    return next;
  };
  try {
    RequestReader reader;
    std::optional<Request> request;
    while (!request && !bytes.empty()) request = reader.read_head(piece());
    if (!request) return "unfinished";
    reader.expect_body(*request, 64);
    std::optional<std::string> body = reader.read_body({});
    while (!body && !bytes.empty()) body = reader.read_body(piece());
    if (!body) return "unfinished";
    std::string text = request->method + " " + request->path;
    for (const auto& [name, value] : request->parameters)
      text.append(" ").append(name).append("=").append(value);
    return text + " " + *body;
  } catch (const Refusal& refusal) {
    return "refused " + std::to_string(refusal.status);
  }
}

TEST(RequestReader, ARequestIsTheSameHoweverItsBytesAreSplit) {
  std::minstd_rand random{1};
  for (std::size_t round = 0; round < 500; ++round) {
    EXPECT_EQ(read_in_pieces(chunked_post, 1 + round % 40, random),
              "POST /ops/heal+ flag= timeout=1 s one0123456789");
    EXPECT_EQ(read_in_pieces(sized_post, 1 + round % 40, random), "POST / first");
    EXPECT_EQ(read_in_pieces("POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 1 + round % 9,
                             random),
              "POST / ");
  }
}

TEST(RequestReader, TheHeadsLimitIsExact) {
  std::minstd_rand random{2};
  const auto head_of = [](std::size_t size) {
    return "GET / HTTP/1.0\r\nX: " + std::string(size - 23, 'x') + "\r\n\r\n";
  };
  for (const std::size_t most : {100U, 100'000U}) {
    EXPECT_EQ(read_in_pieces(head_of(32768), most, random), "GET / ");
    EXPECT_EQ(read_in_pieces(head_of(32769), most, random), "refused 431");
  }
}

TEST(RequestReader, DamagedBytesAreReadOrRefusedAsTheClientsFault) {
  constexpr std::string_view damage = "\r\n\r\n0019aF;:=% \"\xff";
  std::minstd_rand random{3};
  std::size_t refused = 0;
  for (std::size_t round = 0; round < 20'000; ++round) {
    std::string bytes = round % 4 == 0 ? sized_post : chunked_post;
    for (std::size_t edits = 1 + random() % 3; edits != 0; --edits) {
      const std::size_t place = bytes.size() - 1 - random() % (round % 2 == 0 ? bytes.size() : 45);
      const std::size_t removed = random() % 2;
      const std::size_t added = random() % 3;
      bytes.replace(place, removed, damage.substr(random() % damage.size(), added));
    }
    const std::string result = read_in_pieces(bytes, 1 + round % 30, random);
    if (!result.starts_with("refused")) continue;
    ++refused;
    ASSERT_THAT(result, testing::AnyOf("refused 400", "refused 413")) << bytes;
  }
  EXPECT_GT(refused, 5000U);
}

}  // namespace
}  // namespace tickferry::detail::http
