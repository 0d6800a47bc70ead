// Operations, a bare site's server, and what a mod needs to be loaded again.
#include "actors/http/client.hpp"
#include "c/game.hpp"

namespace tickferry::test {
namespace {

std::string operations_table() {
  set_environment("TICKFERRY_TEST_TOKEN", token);
  return "[operations]\nlisten = '0'\ntimeout = '30s'\ntoken_env = 'TICKFERRY_TEST_TOKEN'";
}

Answer call_while_draining(tickferry_site* site, std::uint16_t port, const std::string& request) {
  const Client client{port, request};
  auto drained = sized<tickferry_drain_result>();
  EXPECT_TRUE(eventually(
      [&] { return tickferry_site_drain(site, TICKFERRY_FOREVER, &drained) == 0 && drained.drained == 1; }));
  return client.answer();
}

TEST(COperations, ABareSiteIsServedAndItsContextsAreFreedOnce) {
  tickferry_site* site = nullptr;
  tickferry_server* server = nullptr;
  ASSERT_EQ(tickferry_site_create(nullptr, &site), TICKFERRY_OK);
  auto options = sized<tickferry_runtime_options>();
  options.toml = "pools.more.threads = 1";
  EXPECT_TRUE(
      fails(tickferry_site_serve(site, &options, &server), TICKFERRY_BAD_CONFIG, "pools: a served site"));
  const std::string toml = operations_table();
  options.toml = toml.c_str();
  ASSERT_EQ(tickferry_site_serve(site, &options, &server), TICKFERRY_OK) << tickferry_error_message();
  EXPECT_TRUE(fails(tickferry_site_destroy(site), TICKFERRY_INVALID_STATE, "destroy its server first"));

  Counted echo;
  const auto expose = [&](const char* name) {
    return tickferry_server_expose(server, nullptr, name, Counted::handler, &echo, Counted::free);
  };
  EXPECT_EQ(expose("echo"), TICKFERRY_OK);
  EXPECT_TRUE(fails(expose("echo"), TICKFERRY_INVALID_ARGUMENT, "already an operation"));
  EXPECT_TRUE(fails(expose("a/b"), TICKFERRY_INVALID_ARGUMENT, "1 to 64 letters"));
  EXPECT_EQ(echo.freed, 2);

  auto ports = sized<tickferry_ports>();
  ASSERT_EQ(tickferry_server_ports(server, &ports), TICKFERRY_OK);
  const std::string keyed = post("/ops/echo", "[1]", own_host + bearer + "Idempotency-Key: once\r\n");
  const Answer first = call_while_draining(site, ports.operations, keyed);
  EXPECT_EQ(first.json().at("result"), nlohmann::json::array({1}));
  EXPECT_EQ(Client(ports.operations, keyed).answer().body, first.body);
  echo.body = [](tickferry_call* /*call*/) { return tickferry_fail("no such player"); };
  EXPECT_EQ(call_while_draining(site, ports.operations, post("/ops/echo", "")).json().at("error"),
            "no such player");

  tickferry_ticket* ticket = nullptr;
  tickferry_request(site, "echo", "", 0, minute, nullptr, &ticket);
  EXPECT_EQ(reply_of(ticket), "8:");  // an operation takes no handler's name
  char* json = nullptr;
  ASSERT_EQ(tickferry_server_snapshot(server, &json), TICKFERRY_OK);
  EXPECT_THAT(json, testing::HasSubstr(R"("name":"echo","runs":2)"));
  tickferry_text_free(json);

  EXPECT_EQ(tickferry_server_destroy(server), TICKFERRY_OK);
  EXPECT_EQ(echo.freed, 3);
  EXPECT_EQ(tickferry_site_destroy(site), TICKFERRY_OK);
}

TEST(COperations, ARuntimesGoWithTheirOwnerAndASharedSiteOutlivesIt) {
  OwnedRuntime runtime = runtime_from(operations_table());
  tickferry_site* site = nullptr;
  tickferry_owner* plugin = nullptr;
  auto ports = sized<tickferry_ports>();
  ASSERT_EQ(tickferry_runtime_share_site(runtime.get(), nullptr, &site), TICKFERRY_OK);
  tickferry_owner_create(site, &plugin);
  tickferry_runtime_ports(runtime.get(), &ports);
  Counted echo;
  for (tickferry_owner* owner : {plugin, static_cast<tickferry_owner*>(nullptr)}) {
    ASSERT_EQ(tickferry_runtime_expose(runtime.get(), nullptr, owner, "echo", Counted::handler, &echo,
                                       Counted::free),
              TICKFERRY_OK);
    EXPECT_EQ(call_while_draining(site, ports.operations, post("/ops/echo", "7")).json().at("result"), 7);
    EXPECT_EQ(tickferry_owner_revoke(plugin), 1);
    EXPECT_EQ(echo.freed, 1);
  }
  runtime.reset();
  EXPECT_EQ(echo.freed, 2);

  tickferry_ticket* ticket = nullptr;
  EXPECT_TRUE(fails(tickferry_site_reopen(site), TICKFERRY_INVALID_ARGUMENT, "stays closed"));
  tickferry_post(site, Counted::job, &echo, nullptr, minute, nullptr, &ticket);
  EXPECT_EQ(reply_of(ticket), "3:");
  EXPECT_EQ(tickferry_site_drain(site, TICKFERRY_FOREVER, nullptr), TICKFERRY_OK);
  EXPECT_EQ(tickferry_owner_destroy(plugin), TICKFERRY_OK);
  EXPECT_EQ(tickferry_site_destroy(site), TICKFERRY_OK);
}

}  // namespace
}  // namespace tickferry::test
