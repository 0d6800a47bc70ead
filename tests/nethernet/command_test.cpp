#include <gmock/gmock.h>

#include "cli/process.hpp"

namespace tickferry::test {
namespace {

Finished run_nethernet(const std::string& command, const std::string& input, const Arguments& more = {}) {
  return run_command(with({command, "--format", "nethernet", "--compression", "none", "-"}, more), input);
}

TEST(NetherNetCommand, ALineIsOneMessageWithItsCounter) {
  EXPECT_EQ(run_nethernet("encode", "0200000000 04\n").out, "00ff0502000000000104\n");
  const Finished cut =
      run_nethernet("encode", "0200000000 04\n09\n", {"--piece-size", "4", "--cipher", "none"});
  EXPECT_EQ(cut.out, "02ff050200\n0100000001\n0004\n00ff0109\n");
  EXPECT_EQ(run_nethernet("decode", cut.out).out, "0200000000 04\n09\n");
  EXPECT_EQ(run_nethernet("decode", "ff 01 09\n", {"--piece-size", "0"}).out, "09\n");
}

TEST(NetherNetCommand, AFaultNamesItsFrameAndItsLineAfterTheBatchesBeforeIt) {
  const Finished wrong = run_nethernet("decode", "01ff\n000109\n02ff\n0001\n");
  EXPECT_EQ(wrong.out, "09\n");
  expect_refusal(wrong, 1, "bad_counter at frame 2 (standard input, line 4)");
  expect_refusal(run_nethernet("decode", "06c10100000891\n\n"), 1,
                 "line 1): the input ends after a message whose counter is 06");
  expect_refusal(run_nethernet("decode", "fe123456\n"), 1, R"(try format = "bedrock")");
  expect_refusal(run_nethernet("encode", "09\n" + std::string(600, '1'), {"--piece-size", "1"}), 1,
                 "too_many_pieces at standard input, line 2");
}

TEST(NetherNetCommand, ACipherIsRefusedHereAndStillRequiredElsewhere) {
  expect_refusal(run_nethernet("decode", "", {"--cipher", "bedrock-ctr"}), 2, "DTLS protects");
  expect_refusal(run_command({"decode", "--compression", "none", "-"}), 2, "--cipher is required");
}

}  // namespace
}  // namespace tickferry::test
