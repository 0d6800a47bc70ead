#include "observe/track.hpp"

#include "actors/rig.hpp"

namespace tickferry::test {
namespace {

TEST(Track, KeepsTheLatestSpansInOrderAndNothingWhileOff) {
  detail::Track track;
  track.add({.connection = 99});
  track.start(4);
  EXPECT_THAT(track.contents().spans, IsEmpty());
  for (std::uint64_t connection = 1; connection <= 6; ++connection) {
    EXPECT_EQ(track.contents().full, connection == 6);
    track.add({.connection = connection});
  }
  std::vector<std::uint64_t> kept;
  for (const detail::Span& span : track.contents().spans) kept.push_back(span.connection);
  EXPECT_THAT(kept, ElementsAre(3, 4, 5, 6));
  track.stop();
  track.add({});
  EXPECT_THAT(track.contents().spans, IsEmpty());
}

TEST(Track, JoinsOnlyBriefSpansOfOneNameThatFollowClosely) {
  detail::Track track;
  track.start(16);
  const char* const encode = "encode";
  const auto add = [&](const char* name, Duration began, Duration took, std::uint64_t connection) {
    track.add_or_join({name, TimePoint{began}, took, connection, 1});
  };
  add(encode, 0us, 10us, 1);
  add(encode, 12us, 10us, 2);
  add(encode, 25us, 500us, 3);
  add(encode, 530us, 10us, 4);
  add("decode", 545us, 10us, 5);
  add(encode, 560us, 10us, 6);
  add(encode, 900us, 10us, 7);
  const auto spans = track.contents().spans;
  ASSERT_THAT(spans, SizeIs(6));
  EXPECT_EQ(spans[0].took, 22us);
  EXPECT_EQ(spans[0].count, 2U);
  EXPECT_EQ(spans[0].connection, 0U);
  EXPECT_EQ(spans[1].connection, 3U);
}

}  // namespace
}  // namespace tickferry::test
