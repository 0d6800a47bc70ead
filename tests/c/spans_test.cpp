#include <nlohmann/json.hpp>
#include <thread>

#include "c/game.hpp"

namespace tickferry::test {
namespace {

nlohmann::json snapshot_with_spans(const OwnedRuntime& runtime) {
  char* text = nullptr;
  EXPECT_EQ(tickferry_runtime_snapshot(runtime.get(), &text), TICKFERRY_OK);
  const std::unique_ptr<char, decltype(&tickferry_text_free)> owned{text, tickferry_text_free};
  return nlohmann::json::parse(text);
}

TEST(CSpans, NameTheSlowTickThatTheyWereIn) {
  const OwnedRuntime runtime = runtime_from("inspector.slow_tick = '100 us'");
  const Game game{runtime};
  std::uint64_t tick = 0;
  std::uint64_t span = 0;
  ASSERT_EQ(tickferry_endpoint_begin_tick(game.endpoint, 41, nullptr), TICKFERRY_OK);
  ASSERT_EQ(tickferry_endpoint_begin_tick(game.endpoint, TICKFERRY_NEXT_TICK, &tick), TICKFERRY_OK);
  ASSERT_EQ(tickferry_endpoint_begin_span(game.endpoint, "physics and more", 7, &span), TICKFERRY_OK);
  const auto slow_at = std::chrono::steady_clock::now() + std::chrono::milliseconds{1};
  do {
    ASSERT_EQ(snapshot_with_spans(runtime).at("sites").at(0).at("running_span"), "physics");
  } while (std::chrono::steady_clock::now() < slow_at);
  EXPECT_EQ(tickferry_endpoint_end_span(game.endpoint, tick), TICKFERRY_OK);
  EXPECT_EQ(tickferry_endpoint_end_span(game.endpoint, span), TICKFERRY_OK);

  const nlohmann::json slow = snapshot_with_spans(runtime).at("slow_ticks").at(0);
  EXPECT_EQ(slow.at("tick"), 42);
  EXPECT_EQ(slow.at("spans").at(0).at("name"), "physics");
  EXPECT_EQ(slow.at("spans").at(0).at("runs"), 1);
}

TEST(CSpans, RefuseNullsAndOtherThreads) {
  const OwnedRuntime runtime = runtime_from("");
  const Game game{runtime};
  std::uint64_t span = 1;
  EXPECT_EQ(tickferry_endpoint_end_span(game.endpoint, span), TICKFERRY_OK);  // there has never been one
  EXPECT_LT(tickferry_endpoint_begin_span(game.endpoint, nullptr, 3, &span), 0);
  EXPECT_EQ(span, 0U);
  EXPECT_LT(tickferry_endpoint_begin_span(game.endpoint, "a", 1, nullptr), 0);
  std::thread{[&] {
    EXPECT_EQ(tickferry_endpoint_begin_span(game.endpoint, "a", 1, &span), TICKFERRY_WRONG_THREAD);
    EXPECT_EQ(tickferry_endpoint_end_span(game.endpoint, span), TICKFERRY_WRONG_THREAD);
  }}.join();
}

}  // namespace
}  // namespace tickferry::test
