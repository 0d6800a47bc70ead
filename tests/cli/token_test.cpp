#include <gmock/gmock.h>

#include "process.hpp"
#include "token/rig.hpp"

namespace tickferry::test {
namespace {

Finished issue_with(const std::string& key, const Arguments& more = {}) {
  const ScratchFolder folder;
  return run_command(
      with({"token", folder.write("Zoë's key", key), "--subject", "ada", "--audience", "eu1"}, more));
}

TEST(TokenCommand, PrintsOneTokenAndNothingElse) {
  const auto before = std::chrono::system_clock::now();
  const Finished run =
      issue_with(token_secret + "\r\n", {"--lifetime", "2h", "--claims", R"({"team":"red"})"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(run.err, "");
  ASSERT_TRUE(run.out.ends_with('\n'));
  const auto verdict =
      checker_of().check(run.out.substr(0, run.out.size() - 1), before + std::chrono::minutes{119});
  ASSERT_NE(verdict.claims, nullptr) << verdict.refusal;
  EXPECT_EQ(verdict.claims->subject, "ada");
  EXPECT_THAT(verdict.claims->json, testing::HasSubstr(R"("team":"red")"));
}

TEST(TokenCommand, NamesABadKeyAndBadUsage) {
  expect_refusal(issue_with("short"), 1, "openssl rand -hex 32");
  expect_refusal(issue_with(token_secret, {"--lifetime", "60"}), 2, "with a unit");
  expect_refusal(issue_with(token_secret, {"--lifetime", "1ms"}), 2, "from 1 s");
  expect_refusal(issue_with(token_secret, {"--claims", "team=red"}), 2, "JSON object");
  expect_refusal(run_command({"token", "key", "--subject", "ada"}), 2, "--audience");
}

}  // namespace
}  // namespace tickferry::test
