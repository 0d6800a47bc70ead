// Who may act on the inspector's port.
#include "actors/http/action_rig.hpp"
#include "http/access.hpp"

namespace tickferry::test {
namespace {

// With no such connection, listener or recording, 404 means that the request was let in.
std::vector<std::string> each_action(const std::string& headers) {
  return {post("/connections/9/close", "", headers), post("/listeners/door/stop", "", headers),
          "DELETE /recordings/9 HTTP/1.1\r\n" + headers + "\r\n"};
}

void expect_of_each_action(const Rig& rig, const std::string& headers, int status, const std::string& words) {
  SCOPED_TRACE(headers);
  for (const std::string& request : each_action(headers)) expect_refused(rig.inspect(request), status, words);
}

TEST(ActionAccess, EachTokenOpensOnlyItsOwnRoutes) {
  set_environment("TICKFERRY_TEST_READER", "reader");
  Config config = inspecting();
  config.inspector.token_env = "TICKFERRY_TEST_READER";
  const Rig rig{config};
  const std::string reader = own_host + "Authorization: Bearer reader\r\n";
  EXPECT_EQ(rig.runtime.ports().operations, 0);
  expect_of_each_action(rig, own_host + bearer, 404, "no ");
  expect_of_each_action(rig, reader, 401, "token");
  expect_of_each_action(rig, own_host, 401, "token");
  EXPECT_EQ(rig.inspect(get("/snapshot", reader)).status, 200);
  expect_refused(rig.inspect(get("/snapshot", own_host + bearer)), 401, "token");
  expect_refused(rig.inspect(post("/ops/heal", twenty)), 401, "token");
}

TEST(ActionAccess, AnInspectorWithNoTokenStillAsksForTheOther) {
  expect_of_each_action(Rig{inspecting()}, own_host, 401, "token");
}

TEST(ActionAccess, WithNoOperationsTokenTheSettingIsNamed) {
  Config config = inspecting();
  config.inspector.token_env = std::exchange(config.operations.token_env, "");
  const Rig rig{config};
  for (const std::string& headers : {own_host, own_host + bearer})
    expect_of_each_action(rig, headers, 403, "operations.token_file");
}

TEST(ActionAccess, OnlyPlainHttpOffLoopbackExposesTheToken) {
  const auto exposes = [](const char* host, bool tls) {
    return detail::http::Access{host, true, "t", tls}.exposes_token();
  };
  EXPECT_TRUE(exposes("0.0.0.0", false));
  EXPECT_TRUE(exposes("192.0.2.1", false));
  EXPECT_FALSE(exposes("0.0.0.0", true));
  EXPECT_FALSE(exposes("127.0.0.1", false));
}

TEST(ActionAccess, ATokenThatCannotBeReadStopsTheStart) {
  Config config = inspecting();
  config.operations.token_env = "TICKFERRY_TEST_UNSET";
  EXPECT_THAT([&] { Runtime{config}; },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("operations.token_env")));
}

TEST(ActionAccess, ThePageActsFromBehindAProxy) {
  const Rig rig{inspecting()};
  for (const std::string& host : {own_host, std::string{"Host: public.example\r\n"}}) {
    const std::string page = host + "Origin: https://public.example\r\nSec-Fetch-Site: same-origin\r\n";
    expect_of_each_action(rig, page + bearer, 404, "no ");
    expect_of_each_action(rig, page, 401, "token");
  }
}

TEST(ActionAccess, AnotherSitesPageIsRefusedEvenWithTheToken) {
  const Rig rig{inspecting()};
  const std::string known = own_host + bearer;
  for (const char* more :
       {"Origin: https://other.example\r\nSec-Fetch-Site: cross-site\r\n",
        "Origin: https://a.public.example\r\nSec-Fetch-Site: same-site\r\n", "Sec-Fetch-Site: cross-site\r\n",
        "Origin: http://other.example\r\n", "Origin: null\r\n"})
    expect_of_each_action(rig, known + more, 403, "another site");
  expect_of_each_action(rig, "Host: other.example\r\nOrigin: http://other.example\r\n" + bearer, 403, "Host");
}

}  // namespace
}  // namespace tickferry::test
