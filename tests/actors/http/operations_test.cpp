#ifdef __linux__
#include <sys/resource.h>
#endif

#include <csignal>
#include <future>
#include <optional>

#include <gtest/gtest.h>
#include <openssl/ssl.h>

#include "actors/http/http_rig.hpp"
#include "actors/remote/certificates.hpp"
#include "cli/process.hpp"
#include "net/tcp/tls.hpp"
#include "support/utf16.hpp"

namespace tickferry::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

struct Save {
  using Reply = void;
};

std::string keyed(const std::string& key, const std::string& body = twenty) {
  return post("/ops/heal", body, own_host + bearer + "Idempotency-Key: " + key + "\r\n");
}

std::string with_head(const std::string& headers, const std::string& rest = {}) {
  return "POST /ops/heal HTTP/1.1\r\n" + own_host + bearer + headers + "\r\n\r\n" + rest;
}

TEST(Operations, AReplyComesBackAsJson) {
  Rig rig;
  rig.handle_heal();
  const Answer answer = rig.run(post("/ops/heal", twenty));
  EXPECT_EQ(answer.status, 200);
  EXPECT_EQ(answer.body, "{\"outcome\":\"done\",\"ran\":true,\"result\":20}\n");
}

TEST(Operations, AVoidReplyIsNullAndNoBodyIsAnEmptyObject) {
  Rig rig;
  std::promise<std::string> seen;
  rig.game.site().handle<Save>([](Save) {});
  expose<Save>(rig.runtime, rig.game, "save",
               [&](std::string_view text) { return seen.set_value(std::string{text}), Save{}; });
  const Answer answer = rig.run("POST /ops/save HTTP/1.1\r\n" + own_host + bearer + "\r\n");
  expect_outcome(answer, 200, "done", true);
  EXPECT_TRUE(answer.json().at("result").is_null());
  EXPECT_EQ(seen.get_future().get(), "{}");
}

TEST(Operations, BodiesArriveAsClientsSendThem) {
  Rig rig;
  rig.handle_heal();
  const std::string form = own_host + bearer + "Content-Type: multipart/form-data\r\nRange: bytes=0-1\r\n";
  for (const std::string& request :
       {post("/ops/heal", "\xEF\xBB\xBF {\r\n\"points\": 20}\r\n"), post("/ops/heal", twenty, form),
        post("/ops/heal", twenty,
             own_host + "authorization: bearer  " + token + "\r\nAccept-Encoding: gzip\r\n"),
        with_head("Transfer-Encoding: chunked", "3\r\n{\"p\r\na\r\noints\":20}\r\n0\r\n\r\n")}) {
    expect_outcome(rig.run(request), 200, "done", true);
  }
  EXPECT_EQ(rig.health, 80);

  const Client patient{rig.runtime.ports().operations,
                       with_head("Expect: 100-continue\r\nContent-Length: 2")};
  EXPECT_EQ(patient.receive(), "HTTP/1.1 100 Continue\r\n\r\n");
  patient.send("[]");
  expect_refused(patient.answer(), 400, "does not fit");
}

TEST(Operations, AFrozenGameTimesOutAndTheJobNeverRuns) {
  Rig rig;
  rig.handle_heal();
  const Client brief = rig.submit(post("/ops/heal?timeout=250ms", twenty));
  const Client usual = rig.submit(post("/ops/heal", R"({"points":1})"));
  rig.clock.advance(250ms);
  expect_outcome(brief.answer(), 504, "timed_out", false);
  rig.game.drain(forever);
  EXPECT_EQ(usual.answer().status, 200);
  EXPECT_EQ(rig.health, 1);
}

TEST(Operations, EachOutcomeHasItsOwnStatus) {
  Config config = listening();
  config.sites["main"].options.capacity = 1;
  Rig rig{config};
  const std::string request = post("/ops/heal", twenty);
  expect_outcome(rig.operate(request), 501, "no_handler", false);

  Owner plugin{rig.game.site()};
  plugin.handle<Heal>([](const Heal& heal, Promise<int>) {
    if (heal.points < 0) throw std::runtime_error{"\"cursed\" \xFF"};
  });
  expect_outcome(rig.run(request), 502, "dropped", true);
  const Answer failed = rig.run(post("/ops/heal", R"({"points":-1})"));
  expect_outcome(failed, 500, "failed", true);
  EXPECT_EQ(failed.json().at("error"), "\"cursed\" \xEF\xBF\xBD");

  const Client revoked = rig.submit(request);
  const Answer full = rig.operate(request);
  expect_outcome(full, 429, "full", false);
  EXPECT_EQ(full.json().at("capacity"), 1);
  EXPECT_TRUE(plugin.revoke());
  expect_outcome(revoked.answer(), 409, "cancelled", false);

  rig.runtime.shutdown(10s);
  expect_outcome(rig.operate(request), 410, "closed", false);
}

TEST(Operations, AReplyThatWentWithItsOwnerIsNotSentAsNull) {
  Rig rig;
  Owner plugin{rig.game.site()};
  plugin.handle<Heal>([&](const Heal& heal) { return plugin.revoke() ? 0 : heal.points; });
  expect_outcome(rig.run(keyed("unload")), 502, "dropped", true);
}

TEST(Operations, ARetryCollectsALateResult) {
  Rig rig;
  Promise<int> kept;
  rig.game.site().handle<Heal>([&](const Heal&, Promise<int> promise) { kept = std::move(promise); });
  const Client first = rig.submit(keyed("late"));
  rig.game.drain(forever);
  rig.clock.advance(5s);
  expect_outcome(first.answer(), 202, "still_running", true);
  kept.fulfil(7);
  EXPECT_EQ(rig.operate(keyed("late")).json().at("result"), 7);
}

TEST(Operations, AKeyRunsOnceAndOnlyWithItsFirstBody) {
  Rig rig;
  rig.handle_heal();
  expose<Heal>(
      rig.runtime, rig.game, "harm", [](std::string_view) { return Heal{-1}; }, [](int) { return "0"; });
  const Answer first = rig.run(keyed("A"));
  EXPECT_EQ(rig.operate(keyed("A")).body, first.body);
  expect_refused(rig.operate(keyed("A", R"({"points":21})")), 422, "another body");
  expect_refused(rig.operate(post("/ops/harm", twenty, own_host + bearer + "Idempotency-Key: A\r\n")), 422,
                 "operation");
  expect_refused(rig.operate(keyed("")), 400, "1 to 256");
  expect_refused(rig.operate(keyed(std::string(257, 'k'))), 400, "1 to 256");
  EXPECT_EQ(rig.health, 20);
  EXPECT_EQ(rig.run(keyed("%41")).json().at("result"), 40);
}

TEST(Operations, AKeyGoesByTheBodyAndCountsTheReplyThatItKeeps) {
  Rig rig;
  rig.handle_heal();
  const auto numbered = [serial = std::make_shared<std::atomic<int>>()](std::string_view) {
    return Heal{++*serial};
  };
  expose<Heal>(rig.runtime, rig.game, "long", numbered,
               [](int) { return '"' + std::string(50'000, 'r') + '"'; });
  const std::string request = post("/ops/long", twenty, own_host + bearer + "Idempotency-Key: A\r\n");
  const Answer first = rig.run(request);
  EXPECT_EQ(rig.operate(request).body, first.body);
  EXPECT_EQ(rig.health, 1);
  EXPECT_GT(rig.game.site().stats().key_bytes, 50'000U);
}

TEST(Operations, AReplyThatCannotBeEncodedStillSaysThatItRan) {
  Rig rig;
  rig.handle_heal();
  const auto decode = [](std::string_view) { return Heal{1}; };
  expose<Heal>(rig.runtime, rig.game, "garbled", decode, [](int) { return R"(1,"ran":false)"; });
  expose<Heal>(rig.runtime, rig.game, "throws", decode, [](int) -> std::string { throw 1; });
  expect_outcome(rig.run(post("/ops/garbled", "")), 500, "bad_reply", true);
  expect_outcome(rig.run(post("/ops/throws", "")), 500, "bad_reply", true);
}

TEST(Operations, BadRequestsNeverReachTheGame) {
  Config config = listening();
  config.operations.max_body = 1024;
  config.operations.max_depth = 4;
  Rig rig{config};
  rig.handle_heal();
  struct Case {
    std::string request;
    int status;
    std::string words;
  };
  const std::vector<Case> cases{
      {post("/ops/heal", twenty, own_host), 401, "token"},
      {post("/ops/nothing", twenty, own_host), 401, "token"},
      {post("/ops/heal", twenty, own_host + "Authorization: Bearer s3cretAtoken\r\n"), 401, "token"},
      {post("/ops/heal", twenty, own_host + "Authorization: Bearer\r\n"), 401, "token"},
      {post("/ops/heal", twenty, "Host: evil.example\r\n" + bearer), 403, "Host"},
      {post("/ops/heal", twenty, "Host: 127.0.0.1.evil.example:80\r\n" + bearer), 403, "Host"},
      {post("/ops/heal", twenty, own_host + own_host + bearer), 400, "repeated"},
      {post("/ops/heal", twenty, bearer), 400, "Host"},
      {post("/ops/heal", twenty, own_host + bearer + "Origin: http://evil.example\r\n"), 403, "Origin"},
      {post("/ops/heal", twenty, own_host + bearer + "Origin: http://127.0.0.1:8080\r\n"), 403, "Origin"},
      {post("/ops/heal", twenty, own_host + bearer + "Origin: null\r\n"), 403, "Origin"},
      {post("/ops/hael", twenty), 404, "/ops/heal"},
      {get("/ops/heal", own_host + bearer), 405, "POST"},
      {post("/ops/heal?timeout=5", twenty), 400, "unit"},
      {post("/ops/heal?timeout=0s", twenty), 400, "positive"},
      {post("/ops/heal?timeout=2min", twenty), 400, "max_timeout"},
      {post("/ops/heal?timeot=1s", twenty), 400, "only query parameter"},
      {post("/ops/heal", R"({"points":20)"), 400, "line 1, column 13"},
      {post("/ops/heal", twenty + "x"), 400, "JSON"},
      {post("/ops/heal", twenty + '\0' + "x"), 400, "zero byte"},
      {post("/ops/heal", "\"\xFF\""), 400, "UTF-8"},
      {post("/ops/heal", "[[[[[]]]]]"), 400, "max_depth"},
      {post("/ops/heal", "[[[[]]]]"), 400, "does not fit"},
      {post("/ops/heal", std::string(1022, ' ') + "{}"), 400, "does not fit"},
      {post("/ops/heal", std::string(1023, ' ') + "{}"), 413, "max_body"},
      {post("/ops/heal", std::string(4 << 20, ' ')), 413, "max_body"},
      {with_head("Content-Length: 99999999999999999999999"), 413, "max_body"},
      {with_head("Content-Length: -1"), 400, "Content-Length"},
      {with_head("Transfer-Encoding: chunked", "ffffff\r\n" + std::string(2000, ' ')), 413, "max_body"},
      {with_head("Transfer-Encoding: chunked", std::string(100'000, '0')), 413, "max_body"},
      {with_head("Transfer-Encoding: chunked", "zz\r\n"), 400, "chunks"},
      {with_head("Transfer-Encoding: chunked", "d\r\n" + twenty + "x\r\n0\r\n\r\n"), 400, "chunks"},
      {with_head("Transfer-Encoding: chunked\r\nContent-Length: 2"), 400, "either"},
      {with_head("Content-Encoding: gzip\r\nContent-Length: 2"), 415, "Content-Encoding"},
      {with_head("X: " + std::string(33'000, 'x')), 431, "32 KiB"},
      {with_head("no colon"), 400, "malformed"},
      {post("/" + std::string(8000, 'x'), ""), 404, "no operation"},
      {post("/" + std::string(9000, 'x'), ""), 414, "8 KiB"},
      {"\x16\x03\x01", 400, "TLS"},
      {"hello\r\n\r\n", 400, "malformed"},
      {"GET / HTTP/1.1\n\n", 400, "CR LF"},
  };
  for (const Case& each : cases) {
    SCOPED_TRACE(each.request.substr(0, 200));
    expect_refused(rig.operate(each.request), each.status, each.words);
  }
  const Client cut{rig.runtime.ports().operations, with_head("Content-Length: 99", twenty)};
  cut.finish_sending();
  expect_refused(cut.answer(), 400, "cut short");
  EXPECT_EQ(rig.game.site().stats().submitted, 0U);
}

TEST(Operations, EveryNameOfLoopbackIsItsOwn) {
  Rig rig;
  for (const char* host :
       {"localhost", "LOCALHOST:8000", "[::1]", "[::1]:1", "127.0.0.1:9\r\nOrigin: http://127.0.0.1:9"}) {
    EXPECT_EQ(rig.operate(post("/ops/heal", twenty, std::string{"Host: "} + host + "\r\n" + bearer)).status,
              501)
        << host;
  }
}

TEST(Operations, BlockedOperationsRefuseMoreAndLeaveTheInspectorFree) {
  Config config = listening();
  config.operations.threads = 2;
  Rig rig{config};
  rig.handle_heal();
  const std::string request = post("/ops/heal", twenty);
  const std::array blocked{rig.submit(request), rig.submit(request)};
  for (int attempt = 0; attempt < 20; ++attempt)
    expect_refused(rig.operate(request), 503, "operations.threads");
  EXPECT_EQ(rig.inspect(get("/healthz")).status, 200);
  rig.game.drain(forever);
  for (const Client& client : blocked) EXPECT_EQ(client.answer().status, 200);
  EXPECT_EQ(rig.run(request).json().at("result"), 60);
}

TEST(Operations, StoppingAnswersWaitersAndWaitsForNoClient) {
  { const Rig warm_up; }  // a sanitizer starts a thread of its own with the first one
  const auto before = thread_ids().size();
  auto rig = std::make_unique<Rig>();
  rig->handle_heal();
  const std::uint16_t port = rig->runtime.ports().operations;
  const Client silent{port};
  const Client halfway{port, with_head("Expect: 100-continue\r\nContent-Length: 9")};
  EXPECT_THAT(halfway.receive(), HasSubstr("100"));
  const Client waiting = rig->submit(post("/ops/heal", twenty));
  rig.reset();
  expect_outcome(waiting.answer(), 410, "closed", false);
  expect_refused(halfway.answer(), 400, "cut short");  // and not the 408 of one that was waited for
  EXPECT_EQ(silent.answer().status, 0);
  EXPECT_TRUE(eventually([&] { return thread_ids().size() <= before; }));
}

TEST(Operations, ExposeChecksItsArguments) {
  Runtime runtime;
  Runtime other;
  const auto add = [&](Endpoint& endpoint, std::string_view name) {
    expose<Save>(runtime, endpoint, name, [](std::string_view) { return Save{}; });
  };
  add(runtime.endpoint(), "save-all_2");
  EXPECT_EQ(runtime.ports().operations, 0);
  for (const char* name : {"save-all_2", "", "a/b"})
    EXPECT_THROW(add(runtime.endpoint(), name), std::invalid_argument);
  EXPECT_THROW(add(other.endpoint(), "save"), std::invalid_argument);
}

TEST(Listeners, ATokenFileIsTrimmedOrRefusedWithoutBeingShown) {
  const ScratchFolder folder;
  Config config = listening();
  config.operations.token_env = "TICKFERRY_UNSET_TOKEN";
  const auto refused_for = [&](const std::string& words) {
    EXPECT_THAT([&] { const Runtime runtime{config}; },
                ThrowsMessage<std::runtime_error>(
                    AllOf(HasSubstr(words), HasSubstr("operations.token_"), Not(HasSubstr("s3cret")))));
  };
  refused_for("TICKFERRY_UNSET_TOKEN is not set");
  config.operations.token_env.clear();
  config.operations.token_file = folder.path("absent");
  refused_for("No such file");
  config.operations.token_file = folder.write("token", "\xEF\xBB\xBF \r\n");
  refused_for("is empty");
  config.operations.token_file = folder.write("token", "s3cret\nmore");
  refused_for("one word");
  config.operations.token_file = folder.write("token", std::string{"\xEF\xBB\xBF "} + token + "\r\n");
  EXPECT_EQ(Rig{config}.operate(post("/ops/heal", twenty)).status, 501);
  config.operations.token_file =
      folder.write("token", tickferry::test::saved_as_utf16(std::string{token} + "\r\n"));
  EXPECT_EQ(Rig{config}.operate(post("/ops/heal", twenty)).status, 501);
}

TEST(Listeners, WithACertificateOneSpeaksOnlyHttpsAndTakesAnyName) {
  const ScratchFolder folder;
  make_certificates(folder.path(""));
  Config config = listening();
  config.operations.certificate_file = folder.path("server.pem");
  EXPECT_THAT([&] { config.validate(); }, ThrowsMessage<ConfigError>(HasSubstr("operations.key_file")));
  config.operations.key_file = folder.path("server.key");
  const Rig rig{config};
  const auto ask = [&](const std::string& request) {
    const auto context = detail::tls::client_context({"test", folder.path("ours.pem")});
    const std::unique_ptr<BIO, decltype(&BIO_free_all)> link{BIO_new_ssl_connect(context.get()),
                                                             BIO_free_all};
    BIO_set_conn_hostname(link.get(),
                          ("127.0.0.1:" + std::to_string(rig.runtime.ports().operations)).c_str());
    BIO_write(link.get(), request.data(), static_cast<int>(request.size()));
    std::string answer;
    for (char byte = 0; BIO_read(link.get(), &byte, 1) == 1;) answer += byte;
    return answer;
  };
  const std::string named = "Host: ops.example\r\n" + bearer;
  EXPECT_THAT(ask(post("/ops/heal", twenty, named + "Origin: https://ops.example\r\n")),
              HasSubstr("no_handler"));
  EXPECT_THAT(ask(post("/ops/heal", twenty, named + "Origin: http://ops.example\r\n")), HasSubstr(" 403 "));
  EXPECT_EQ(rig.operate(post("/ops/heal", twenty)).status, 0);
}

TEST(Listeners, ABusyPortIsAnErrorAndAFreedOneIsNot) {
  auto first = std::make_unique<Rig>();
  Config config = listening();
  config.operations.listen = std::to_string(first->runtime.ports().operations);
  EXPECT_THAT(
      [&] { const Runtime second{config}; },
      ThrowsMessage<std::runtime_error>(AllOf(HasSubstr("operations.listen"), HasSubstr(port_taken_text()))));
  EXPECT_EQ(first->operate(post("/ops/heal", twenty)).status, 501);
  first.reset();
  EXPECT_EQ(Rig{config}.operate(post("/ops/heal", twenty)).status, 501);
}

TEST(Listeners, NoChildProcessInheritsADescriptor) {
  const auto before = inheritable_descriptors();
  Rig rig;
  rig.handle_heal();
  const Client accepted = rig.submit(post("/ops/heal", twenty));
  EXPECT_EQ(inheritable_descriptors(), before);
}

TEST(Listeners, ALateHeadIsDroppedAndALateBodyIsRefused) {
  const Rig rig;
  const Client in_head{rig.runtime.ports().operations, "POST /ops/heal HT"};
  const Client in_body{rig.runtime.ports().operations, with_head("Content-Length: 99", twenty)};
  expect_refused(in_body.answer(), 408, "in time");
  in_head.send("TP/1.0\r\n\r\n");
  EXPECT_EQ(in_head.answer().status, 0);
}

#ifdef __linux__  // Windows has no SIGPIPE, and its select() no highest descriptor
TEST(Listeners, SigpipeStaysTheHostsAndIsNeverRaised) {
  const auto earlier = std::signal(SIGPIPE, SIG_DFL);
  {
    Rig rig;
    rig.handle_heal();
    expose<Heal>(
        rig.runtime, rig.game, "long", [](std::string_view) { return Heal{1}; },
        [](int) { return '"' + std::string(8 << 20, 'x') + '"'; });
    static_cast<void>(rig.submit(post("/ops/long", "")));  // hangs up
    rig.game.drain(forever);
    EXPECT_GT(rig.run(post("/ops/long", "")).body.size(), 8U << 20U);
  }
  EXPECT_EQ(std::signal(SIGPIPE, earlier), SIG_DFL);
}

TEST(Listeners, DescriptorsAboveTheRangeOfSelectWork) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max<rlim_t>(limit.rlim_cur, 2048);
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0) GTEST_SKIP() << "this process may not open 2048 files";
  const std::vector<detail::platform::Event> filler(1100);
  Rig rig;
  rig.handle_heal();
  expect_outcome(rig.run(post("/ops/heal", twenty)), 200, "done", true);
}
#endif

}  // namespace
}  // namespace tickferry::test
