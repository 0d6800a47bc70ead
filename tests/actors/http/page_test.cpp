// Who is given the page. What it does in a browser is tested in tests/page/.
#include <gtest/gtest.h>

#include "actors/http/http_rig.hpp"

namespace tickferry::test {
namespace {

using testing::HasSubstr;
using testing::Not;

Config with_inspector_token() {
  Config config = listening();
  config.inspector.token_env = config.operations.token_env;
  return config;
}

TEST(Page, IsOneDocumentUnderAPolicyThatAllowsNoOtherSource) {
  const Answer page = Rig{}.inspect(get("/"));
  ASSERT_EQ(page.status, 200);
  EXPECT_THAT(page.body, testing::StartsWith("<!DOCTYPE html>"));
  EXPECT_THAT(page.body, testing::EndsWith("</html>\n"));
  for (const char* part :
       {"Content-Type: text/html; charset=utf-8", "Content-Security-Policy: default-src 'none';",
        "script-src 'sha256-", "style-src 'sha256-", "connect-src 'self';", "frame-ancestors 'none'"})
    EXPECT_THAT(page.head, HasSubstr(part));
  EXPECT_THAT(page.head, Not(HasSubstr("unsafe")));
}

TEST(Page, NeedsNoTokenAndSaysNothingOfItsRuntime) {
  Config config = with_inspector_token();
  config.packet_types[1] = "a private name";
  const Rig rig{config};
  const Answer page = rig.inspect(get("/"));
  EXPECT_EQ(page.status, 200);
  EXPECT_EQ(page.body, Rig{}.inspect(get("/")).body);
  EXPECT_EQ(rig.inspect("HEAD / HTTP/1.0\r\n\r\n").status, 200);
}

TEST(Page, IsRefusedToAnotherHostOrOrigin) {
  const Rig rig{with_inspector_token()};
  expect_refused(rig.inspect(get("/", "Host: evil.example\r\n")), 403, "Host");
  expect_refused(rig.inspect(get("/", own_host + "Origin: http://evil.example\r\n")), 403, "Origin");
}

TEST(Page, OpensNoOtherPathMethodOrPort) {
  const Rig rig{with_inspector_token()};
  for (const char* path :
       {"/snapshot", "/timeline", "/index.html", "//", "//snapshot", "/./snapshot", "/snapshot?/"})
    expect_refused(rig.inspect(get(path)), 401, "token");
  expect_refused(rig.inspect(post("/", "", own_host)), 401, "token");
  expect_refused(rig.operate(get("/")), 401, "token");
}

}  // namespace
}  // namespace tickferry::test
