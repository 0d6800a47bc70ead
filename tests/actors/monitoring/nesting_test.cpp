#include "monitoring/nesting.hpp"

#include <random>

#include "actors/rig.hpp"

namespace tickferry::test {
namespace {

using detail::Span;

/// Appends a span and those inside it, in the order of their ends, with edges that are off by up to 100 ns.
/// `count` is how many lie inside it.
void add_skewed(std::vector<Span>& spans, TimePoint& now, int depth, std::mt19937& random) {
  const auto skew = [&] { return Duration{static_cast<int>(random() % 201) - 100}; };
  const TimePoint began = now + skew();
  const std::size_t first_inside = spans.size();
  for (auto inside = depth == 0 ? 0 : random() % 4; inside != 0; --inside)
    add_skewed(spans, now, depth - 1, random);
  now += 2us;
  spans.push_back({.began = began,
                   .took = now + skew() - began,
                   .count = static_cast<std::uint32_t>(spans.size() - first_inside)});
}

TEST(Nesting, RestoresWhatWasInsideWhatAndMovesNoEdgeFar) {
  std::mt19937 random{33};  // NOLINT(bugprone-random-generator-seed)
  std::vector<Span> measured;
  TimePoint now{1s};
  for (int round = 0; round < 100; ++round) add_skewed(measured, now, 3, random);
  std::vector<Span> spans = measured;
  detail::nest(spans);
  for (std::size_t later = 0; later < spans.size(); ++later) {
    const Span& span = spans[later];
    ASSERT_LE(std::chrono::abs(span.began - measured[later].began), 200ns);
    ASSERT_LE(std::chrono::abs(span.took - measured[later].took), 400ns);
    for (std::size_t index = 0; index < later; ++index) {
      const Span& earlier = spans[index];
      const bool inside = index + span.count >= later;
      ASSERT_LE(earlier.began + earlier.took, inside ? span.began + span.took : span.began);
      ASSERT_TRUE(!inside || earlier.began >= span.began);
    }
  }
}

}  // namespace
}  // namespace tickferry::test
