// These listen on every address, so they run only in a network namespace that has nothing but loopback.
#include "actors/http/action_rig.hpp"

namespace tickferry::test {
namespace {

TEST(OffLoopback, APlainInspectorIsReadAndTakesNoAction) {
  Config config = inspecting();
  config.inspector.listen = "0.0.0.0:0";
  config.inspector.token_env = config.operations.token_env;
  const Rig rig{config};
  EXPECT_EQ(rig.inspect(get("/snapshot", own_host + bearer)).status, 200);
  expect_refused(rig.inspect(post("/connections/9/close", "", own_host + bearer)), 403,
                 "inspector.certificate_file");
}

}  // namespace
}  // namespace tickferry::test
