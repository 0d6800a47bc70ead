#include <future>
#include <regex>
#include <set>
#include <sstream>

#include <gtest/gtest.h>

#include "actors/http/http_rig.hpp"
#include "cli/process.hpp"
#include "http/access.hpp"
#include "http/listener.hpp"
#include "http/metrics.hpp"
#include "http/routes.hpp"
#include "http/snapshot_json.hpp"
#include "support/system.hpp"
#include "tickferry/detail/snapshot_fields.hpp"
#include "tickferry/memory_transport.hpp"

namespace tickferry::test {
namespace {

using namespace std::chrono_literals;
using detail::http::snapshot_from_json;
using detail::http::snapshot_to_json;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

const std::string hostile = "a\"} 1\nb\\\x1b[2J\xFF";

/// Gives every field a value of its own, and every list two elements.
template <class T>
void number_fields(T& value, std::uint64_t& next) {
  if constexpr (std::is_same_v<T, std::string>) {
    value = "é\"" + std::to_string(++next);
  } else if constexpr (std::is_same_v<T, double>) {
    value = static_cast<double>(++next) / 3;
  } else if constexpr (std::is_same_v<T, std::uint64_t>) {
    value = UINT64_MAX - ++next;
  } else if constexpr (detail::Described<T>) {
    detail::for_each_field(value, [&](const char*, auto& member) { number_fields(member, next); });
  } else {
    value.resize(2);
    for (auto& element : value) number_fields(element, next);
  }
}

Snapshot numbered() {
  Snapshot snapshot;
  std::uint64_t next = 0;
  number_fields(snapshot, next);
  for (SiteSnapshot& site : snapshot.sites)
    site.handlers.resize(site.handlers.size() + 3);  // the built-in ones
  return snapshot;
}

void open_named(Rig& rig, const std::string& name) {
  auto [near, far] = make_memory_pair();
  rig.game.open(std::move(near), {.name = name});
  rig.game.open(std::move(far), {.name = name});
}

TEST(SnapshotJson, EveryFieldComesBack) {
  const Snapshot sent = numbered();
  const Snapshot back = snapshot_from_json(snapshot_to_json(sent));
  EXPECT_EQ(snapshot_to_json(back), snapshot_to_json(sent));
  EXPECT_EQ(back.connections.at(1).in.wire_bytes, sent.connections[1].in.wire_bytes);
  EXPECT_EQ(back.sites.at(1).handlers.at(1).run_p99_seconds, sent.sites[1].handlers[1].run_p99_seconds);
  EXPECT_EQ(back.stalls.at(0).message, sent.stalls[0].message);
}

TEST(SnapshotJson, OtherVersionsAreReadAndOtherDocumentsAreNot) {
  EXPECT_EQ(
      snapshot_from_json(R"({"uptime_seconds":2,"new":[1],"loops":[{"backlog":3}]})").loops.at(0).backlog,
      3U);
  const auto refused = [](const std::string& text, const char* words) {
    EXPECT_THAT([&] { snapshot_from_json(text); }, ThrowsMessage<std::runtime_error>(HasSubstr(words)));
  };
  refused("<html>", "column 1");
  refused("[]", "uptime_seconds");
  refused(R"({"uptime_seconds":1,"opened":-1})", "opened should hold a count");
  refused(R"({"uptime_seconds":1,"sites":[{"name":3}]})", "name should hold text");
  refused(std::string(100'000, '['), "nested");
}

TEST(Metrics, TheOffloadPoolHasItsSeriesFromTheStartAndEachNameFromItsFirstJob) {
  Rig rig;
  const auto metrics = [&] { return rig.inspect(get("/metrics")).body; };
  const std::string before = metrics();
  EXPECT_THAT(before, HasSubstr("\ntickferry_offload_max_threads 4\n"));
  EXPECT_THAT(before, HasSubstr("\ntickferry_offload_outcomes_total{outcome=\"done\"} 0\n"));
  EXPECT_THAT(before, HasSubstr("\ntickferry_site_tasks{site=\"main\"} 0\n"));
  const std::string during = rig.game.offload(metrics, forever, {.name = "a\""}).wait().value();
  EXPECT_THAT(during, HasSubstr("\ntickferry_offload_busy_threads 1\n"));
  EXPECT_THAT(during, HasSubstr(R"(tickferry_offload_run_seconds_count{name="a\""} 0)"));
  EXPECT_THAT(metrics(), HasSubstr("\ntickferry_offload_outcomes_total{outcome=\"done\"} 1\n"));
}

TEST(Metrics, AListenerHasItsUrlAndCounts) {
  const Snapshot snapshot{.listeners = {{"a\"", "enet://127.0.0.1:7", "main", 1, 2, 3}}};
  const std::string text = detail::http::to_metrics(snapshot, {});
  const std::string labels = R"({listener="a\"",site="main",url="enet://127.0.0.1:7"} )";
  EXPECT_THAT(text, HasSubstr("tickferry_listener_accepting" + labels + "1\n"));
  EXPECT_THAT(text, HasSubstr("tickferry_listener_accepted_total" + labels + "2\n"));
  EXPECT_THAT(text, HasSubstr("tickferry_listener_refused_total" + labels + "3\n"));
}

TEST(Metrics, HandlersThatShareANameShareASeries) {
  Snapshot snapshot;
  snapshot.sites.push_back({.name = "main",
                            .handlers = {{.name = "a\"\\", .runs = 2, .run_p99_seconds = 0.5},
                                         {.name = "a\"\\", .runs = 3, .run_p99_seconds = 0.25}}});
  const std::string text = detail::http::to_metrics(snapshot, {});
  EXPECT_THAT(text, HasSubstr(R"(tickferry_handler_run_seconds_count{site="main",handler="a\"\\"} 5)"
                              "\n"));
  EXPECT_THAT(text, HasSubstr(R"(_run_seconds{site="main",handler="a\"\\",quantile="0.99"} 0.5)"
                              "\n"));
  std::set<std::string> seen;
  std::istringstream lines{text};
  for (std::string line; std::getline(lines, line);) {
    EXPECT_TRUE(seen.insert(line.substr(0, line.rfind(' '))).second) << line;
  }
}

TEST(Compat, EveryJsonFieldAndMetricOfAReleaseIsStillThere) {
  std::set<std::string> names;
  const nlohmann::json fields = nlohmann::json::parse(snapshot_to_json(numbered())).flatten();
  for (const auto& field : fields.items()) names.insert(field.key());
  std::istringstream metrics{detail::http::to_metrics(numbered(), {})};
  const std::regex label_value{R"(="(\\.|[^"])*")"};
  for (std::string line; std::getline(metrics, line);) {
    const std::string series = line.substr(0, line.rfind(' '));
    if (line[0] != '#') names.insert(std::regex_replace(series, label_value, ""));
    if (line.starts_with("# TYPE")) names.insert(line.substr(2));
  }
  std::istringstream released{read_file(source_path("tests/compat/names_0_2.txt")) +
                              read_file(source_path("tests/compat/names_0_3.txt"))};
  std::size_t count = 0;
  for (std::string name; std::getline(released, name); ++count) EXPECT_TRUE(names.contains(name)) << name;
  EXPECT_GT(count, 200U);
}

#ifdef __linux__  // it runs a Linux program
TEST(Metrics, PromtoolAcceptsThem) {
  if (std::system("command -v promtool >/dev/null") != 0) {
    const char* const ci = std::getenv("CI");
    ASSERT_STRNE(ci, "true") << "promtool is not on PATH; .ci/run fetches it";
    GTEST_SKIP() << "promtool is not on PATH; .ci/run fetches it";
  }
  Rig rig;
  rig.game.site().handle<Heal>([](const Heal&) { return 0; }, hostile);
  ASSERT_EQ(rig.run(post("/ops/heal", twenty)).status, 200);
  const Answer live = rig.inspect(get("/metrics"));
  ASSERT_THAT(live.body, HasSubstr("handler=\"a"));

  const ScratchFolder folder;
  const auto check = [&](const std::string& text) {
    return std::system(("promtool check metrics <'" + folder.write("metrics", text) + "'").c_str());
  };
  EXPECT_EQ(check(live.body), 0);
  EXPECT_EQ(check(detail::http::to_metrics(numbered(), {})), 0);
  EXPECT_NE(check(live.body + "broken{\n"), 0);
}
#endif

TEST(InspectorRoutes, ConnectionsAreInTheSnapshotAndNotInLabels) {
  Rig rig;
  open_named(rig, "Zoë" + hostile);
  const Answer snapshot = rig.inspect(get("/snapshot"));
  EXPECT_THAT(snapshot.head, HasSubstr("application/json"));
  EXPECT_THAT(snapshot.json().at("connections").at(1).at("name").get<std::string>(), HasSubstr("Zoëa\"} 1"));
  const Answer metrics = rig.inspect(get("/metrics?from=scraper"));
  EXPECT_THAT(metrics.body, HasSubstr("\ntickferry_connections 2\n"));
  EXPECT_THAT(metrics.body, Not(HasSubstr("Zo")));
  expect_refused(rig.inspect(get("/index.html")), 404, "/snapshot");
  expect_refused(rig.inspect(post("/ops/heal", twenty)), 405, "GET");
  expect_refused(rig.inspect(get("/snapshot", "Host: evil.example\r\n")), 403, "Host");
  EXPECT_EQ(rig.inspect("HEAD /healthz HTTP/1.0\r\n\r\n").status, 200);
}

TEST(InspectorRoutes, AnotherSitesPageGetsNoDataEvenWithoutAnOrigin) {
  const Rig rig;
  const auto from = [&](const std::string& site, const char* path) {
    return rig.inspect(get(path, own_host + "Sec-Fetch-Site: " + site + "\r\n"));
  };
  for (const char* site : {"cross-site", "same-site"}) {
    expect_refused(from(site, "/snapshot"), 403, "another site");
    EXPECT_EQ(from(site, "/").status, 200);
  }
  for (const char* site : {"same-origin", "none"}) EXPECT_EQ(from(site, "/snapshot").status, 200);
}

TEST(InspectorRoutes, AnotherSitesPageStartsNoTimeline) {
  const Rig rig;
  const std::string timeline = "/timeline?duration=1min";  // by a clock that stands still
  expect_refused(rig.inspect(get(timeline, own_host + "Sec-Fetch-Site: cross-site\r\n")), 403,
                 "another site");
  for (const char* origin : {"Origin: http://page.example\r\n", "Origin: null\r\n"})
    expect_refused(rig.inspect(get(timeline, own_host + origin)), 403, "Origin");
  for (const std::string host : {"127.0.0.1.example", "localhost.example", "0.0.0.0"})
    expect_refused(rig.inspect(get(timeline, "Host: " + host + "\r\n")), 403, "Host");
}

TEST(InspectorRoutes, AWholeUrlAsTheTargetNamesTheHost) {
  const Rig rig;
  EXPECT_EQ(rig.inspect(get("http://127.0.0.1:1/healthz", "Host: other.example\r\n")).body, "ok\n");
  EXPECT_THAT(rig.inspect(get("http://localhost")).head, HasSubstr("text/html"));
  EXPECT_EQ(rig.inspect(get("/healthz?from=http://other.example/")).status, 200);
  expect_refused(rig.inspect(get("http://other.example/healthz")), 403, "Host");
}

TEST(InspectorRoutes, AnAnswerIsDated) {
  const std::regex date{R"(\r\nDate: [A-Z]\w\w, \d\d [A-Z]\w\w \d{4} \d\d:\d\d:\d\d GMT\r\n)"};
  EXPECT_TRUE(std::regex_search(Rig{}.inspect(get("/healthz")).head, date));
}

TEST(InspectorRoutes, AConfiguredTokenGuardsEveryRoute) {
  Config config = listening();
  config.inspector.token_env = config.operations.token_env;
  const Rig rig{config};
  for (const char* path : {"/snapshot", "/metrics", "/healthz"}) {
    expect_refused(rig.inspect(get(path)), 401, "token");
    EXPECT_EQ(rig.inspect(get(path, own_host + bearer)).status, 200);
  }
}

TEST(Access, OffLoopbackAddressesAndTheConfiguredNameAreItsOwn) {
  const auto admits = [](const char* listener, bool any_host, const std::string& host) {
    const detail::http::Request request{.headers = {{"Host", host}}};
    try {
      detail::http::Access{listener, any_host, std::nullopt}.check(request);
      return true;
    } catch (const detail::http::Refusal&) {
      return false;
    }
  };
  EXPECT_TRUE(admits("0.0.0.0", false, "192.0.2.1:9471"));
  EXPECT_TRUE(admits("game.example", false, "GAME.example"));
  EXPECT_TRUE(admits("0.0.0.0", true, "game.example"));
  EXPECT_FALSE(admits("0.0.0.0", false, "game.example"));
  EXPECT_FALSE(admits("127.0.0.1", false, "192.0.2.1"));
}

TEST(InspectorRoutes, M1_AFrozenHandlerIsNamedOverHttp) {
  Rig rig;
  rig.game.site().handle<Heal>(
      [&](const Heal&) {
        rig.clock.advance(3s);
        const Answer health = rig.inspect(get("/healthz"));
        EXPECT_EQ(health.status, 503);
        EXPECT_THAT(health.body, HasSubstr("slow_heal for 3.0 s"));
        EXPECT_EQ(rig.inspect(get("/snapshot")).json().at("stalls").at(0).at("what"), "slow_heal");
        EXPECT_THAT(rig.inspect(get("/metrics")).body, HasSubstr("\ntickferry_stalls 1\n"));
        return 0;
      },
      "slow_heal");
  EXPECT_EQ(rig.run(post("/ops/heal", twenty)).status, 200);
  EXPECT_EQ(rig.inspect(get("/healthz")).body, "ok\n");
}

TEST(InspectorRoutes, M4_ReadersThatStopReadingHoldUpNobody) {
  Config config = listening();
  config.limits.max_connections = 8000;
  Rig rig{config};
  rig.handle_heal();
  // A snapshot larger than the kernel's socket buffers.
  std::string name;
  while (name.size() < 64) name += "é";
  for (int pair = 0; pair < 4000; ++pair) open_named(rig, name);

  std::vector<Client> stopped;
  for (int reader = 0; reader < 3; ++reader) {
    ASSERT_EQ(stopped.emplace_back(rig.runtime.ports().inspector, get("/snapshot")).receive(1), "H");
  }
  EXPECT_EQ(rig.inspect(get("/healthz")).status, 200);
  EXPECT_EQ(rig.run(post("/ops/heal", twenty)).status, 200);
  // Its answer is whole, so nobody had to wait for it to be dropped.
  const Answer resumed = stopped.back().answer("H");
  EXPECT_GT(resumed.body.size(), 4U << 20U);
  EXPECT_TRUE(resumed.body.ends_with("]}\n"));
}

TEST(InspectorRoutes, SilentClientsGiveWayOldestFirst) {
  const Rig rig;
  std::vector<Client> silent;
  silent.reserve(200);
  while (silent.size() < 200) silent.emplace_back(rig.runtime.ports().inspector, "GET /healthz HT");
  EXPECT_EQ(rig.inspect(get("/healthz")).status, 200);
  for (const auto& [index, status] : {std::pair{0U, 0}, {199U, 200}}) {
    silent[index].send("TP/1.0\r\n\r\n");
    EXPECT_EQ(silent[index].answer().status, status);
  }
}

TEST(InspectorRoutes, HealthIsAnsweredWhileEveryWorkerIsBusy) {
  std::promise<void> release;
  std::atomic<int> busy = 0;
  const auto route = [&, released = release.get_future().share()](const detail::http::Request& request) {
    if (request.path == "/snapshot") ++busy, released.wait();
    return detail::http::Response{};
  };
  auto socket = detail::platform::listen_on("127.0.0.1", 0);
  const std::uint16_t port = detail::platform::local_port(socket.get());
  const auto listener =
      detail::http::start_listener(std::move(socket), "test", 1, route, detail::http::health_path);
  const Client slow{port, get("/snapshot")};
  EXPECT_TRUE(eventually([&] { return busy == 1; }));
  EXPECT_EQ(Client(port, get("/healthz")).answer().status, 200);
  release.set_value();
  EXPECT_EQ(slow.answer().status, 200);
}

TEST(InspectorRoutes, AProxysLargeCookiesPass) {
  const Rig rig;
  const auto with_cookie = [&](std::size_t size) {
    return rig.inspect(get("/metrics", own_host + "Cookie: " + std::string(size, 'c') + "\r\n")).status;
  };
  EXPECT_EQ(with_cookie(32'000), 200);
  EXPECT_EQ(with_cookie(33'000), 431);
}

TEST(InspectorRoutes, NoChildProgramInheritsADescriptorOfTheListeners) {
  const auto before = inheritable_descriptors();
  const Rig rig;
  const Client waiting = rig.submit(post("/ops/heal", twenty));
  EXPECT_EQ(inheritable_descriptors(), before);
}

}  // namespace
}  // namespace tickferry::test
