// Who gets an answer, and who a connection.
#include <fstream>
#include <list>
#include <mutex>

#include "support/scratch_folder.hpp"
#include "tickferry/token.hpp"
#include "webrtc/rig.hpp"

namespace tickferry::test::webrtc {
namespace {

std::string offer_from(const std::string& headers) { return post("/offer", offer_text(), headers); }

ListenOptions raw_with(const auto& change) {
  ListenOptions options = raw();
  change(options);
  return options;
}

TEST(WebRtcDoor, EachBadRequestIsToldWhy) {
  const Server game;
  for (const auto& [request, status, words] : std::vector<std::tuple<std::string, int, std::string>>{
           {post("/offer", R"({"type":"offer","sdp":"v=0"})"), 400, "not in JSON"},
           {post("/offer", ""), 400, "v=0"},
           {post("/offer", offer_text() + std::string(40'000, 'a')), 413, "32 KiB"},
           {"POST /offer HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n", 413, "32 KiB"},
           {"POST /offer HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nffff\r\n" + std::string(40'000, 'a'),
            413, "32 KiB"},
           {get("/offer", "A: " + std::string(20'000, 'a') + "\r\n"), 431, "16 KiB"},
           {get("/offer"), 405, "POST"},
           {get("/v1/join"), 404, "POST /offer"},
           {"no request\r\n\r\n", 400, "malformed"}}) {
    const Answer answer = game.ask(request);
    EXPECT_EQ(answer.status, status) << request.substr(0, 60);
    EXPECT_THAT(answer.body, HasSubstr(words));
  }
  EXPECT_TRUE((Client{game.door.port(), {"\x16\x03\x01\x02\x00\x01", 6}}.has_ended()));
}

TEST(WebRtcDoor, OnlyThePagesThatTheHostNamesMayConnect) {
  const std::string page = own_host + "Origin: https://game.example\r\n";
  const std::string preflight = "OPTIONS /offer HTTP/1.1\r\n" + page + "\r\n";
  for (const char* origins : {"", "https://other.example"}) {
    const Server game{{}, raw_with([&](auto& options) { options.origins = origins; })};
    for (const Answer& answer : {game.ask(preflight), game.ask(offer_from(page))}) {
      EXPECT_EQ(answer.status, 403);
      EXPECT_THAT(answer.head, Not(HasSubstr("Access-Control")));
    }
    EXPECT_EQ(game.ask(offer_from(own_host + "Origin: http://127.0.0.1\r\n")).status, 200);
  }
  for (const char* origins : {"*", "https://other.example HTTPS://Game.Example"}) {
    const Server game{{}, raw_with([&](auto& options) { options.origins = origins; })};
    EXPECT_THAT(game.ask(preflight).head, HasSubstr("Allow-Headers: Authorization, Content-Type"));
    for (const Answer& answer :
         {game.ask(preflight), game.ask(offer_from(page)), game.ask(post("/offer", "", page))})
      EXPECT_THAT(answer.head, HasSubstr("Access-Control-Allow-Origin: https://game.example\r\n"));
  }
}

TEST(WebRtcDoor, TheAnswerNamesAnAddressThatThePeerCanReach) {
  const auto candidates = [](const Server& game, const std::string& host) {
    std::vector<std::string> found;
    std::istringstream lines{game.ask(offer_from("Host: " + host + "\r\n")).body};
    for (std::string line; std::getline(lines, line);) {
      std::array<std::string, 6> words;
      std::istringstream in{line};
      for (std::string& word : words) in >> word;
      if (line.starts_with("a=candidate"))
        found.push_back(words[4] + ' ' + (words[5] == std::to_string(game.door.port()) ? "own" : words[5]));
    }
    return found;
  };
  const Server plain{{}, raw(), "webrtc://[::]:0"};
  EXPECT_THAT(candidates(plain, "localhost:1"), ElementsAre("127.0.0.1 own"));
  EXPECT_THAT(candidates(plain, "127.0.0.9"), ElementsAre("127.0.0.9 own"));
  EXPECT_THAT(candidates(plain, "[::1]:9"), ElementsAre("::1 9", "::1 own"));
  const Server behind_nat{{}, raw_with([](auto& options) { options.advertise = "127.0.0.7 ::1 [::1]:9"; })};
  EXPECT_THAT(candidates(behind_nat, "127.0.0.9"), ElementsAre("127.0.0.7 own", "::1 own", "::1 9"));
}

struct TokenServer {
  static ListenOptions options(const ScratchFolder& folder) {
    std::ofstream{folder.path("key")} << "a secret that is only for these tests";
    return raw_with(
        [&](auto& options) { options.token_key_file = folder.path("key"), options.audience = "eu1"; });
  }
  [[nodiscard]] Caller::Options ticket(const std::string& audience = "eu1") const {
    return {.headers = own_host + "Authorization: Bearer " +
                       TokenKey::load(folder.path("key")).issue({.subject = "ada", .audience = audience}) +
                       "\r\n"};
  }

  ScratchFolder folder;
  Server game{{}, options(folder)};
};

TEST(WebRtcDoor, AnOfferNeedsAGoodTokenWhereTheListenerHasAKey) {
  TokenServer server;
  EXPECT_THAT(server.game.call().answer,
              testing::FieldsAre(401, HasSubstr("WWW-Authenticate"), HasSubstr("missing")));
  EXPECT_THAT(server.game.call(server.ticket("us1")).answer.body, HasSubstr("another audience"));
  const Caller::Options ticket = server.ticket();
  const Caller caller = server.game.join(ticket);
  EXPECT_EQ(server.game.players[0].claims().subject, "ada");
  EXPECT_THAT(server.game.call(ticket).answer.body, HasSubstr("used before"));
}

TEST(WebRtcDoor, ATokenIsUsedUpByTheFirstWhoConnects) {
  TokenServer server;
  const Caller::Options ticket = server.ticket();
  Caller slow = server.game.call(ticket);
  const Caller quick = server.game.join(ticket);
  EXPECT_EQ(server.game.farewell_to(slow), farewell(0, "bad_token: the token has been used before"));
  EXPECT_EQ(server.game.players.size(), 1U);
}

TEST(WebRtcDoor, ACertificateThatIsNotTheOffersIsRefusedInBothRoles) {
  Server game;
  for (const char* setup : {"active", "passive"}) {
    const std::uint64_t before = game.refused();
    Caller caller = game.call({.setup = setup, .wrong_fingerprint = true});
    EXPECT_TRUE(game.until([&] { return caller.failure && game.refused() > before; }, caller));
  }
  EXPECT_TRUE(game.players.empty());
}

TEST(WebRtcDoor, OnlyACheckWithThePasswordIsAnswered) {
  Server game;
  Caller forger = game.call();
  forger.send_datagram(forger.check("not the password"));
  const Caller later = game.join();  // by now the forger's has been read
  forger.is_checked = true;
  forger.tick();
  EXPECT_EQ(forger.datagrams, 0U);
}

TEST(WebRtcDoor, NeitherNoiseNorAnotherOfferTakesAPlayersAddress) {
  Server game;
  game.echoes = true;
  Caller player = game.join();
  const Caller thief = game.call();
  player.send_datagram(thief.check(value_in(thief.answer.body, "a=ice-pwd:")));
  for (std::uint32_t seed = 1; seed <= 400; ++seed) {
    const std::size_t size = seed % 60;
    const std::string header{static_cast<char>(20 + (seed % 4)),
                             '\xfe',
                             '\xfd',
                             0,
                             static_cast<char>(seed % 3),
                             0,
                             0,
                             0,
                             1,
                             0,
                             static_cast<char>(seed),
                             0,
                             static_cast<char>(size)};
    player.send_datagram(bytes_of(seed % 5 == 0 ? noise(size + 1, seed) : header + noise(size, seed)));
  }
  player.say("still here");
  ASSERT_TRUE(
      game.until([&] { return !player.received["reliable"].empty() || !game.closes.empty(); }, player));
  EXPECT_THAT(game.closes, testing::IsEmpty());
}

TEST(WebRtcDoor, OnePeerThatNeverOpensItsChannelIsDroppedAtTheTimeout) {
  Server game{{}, {.format = Format::raw, .timeout = 1s}};
  const Caller silent = game.call();
  Caller misnamed = game.call({.labels = {"chat"}});
  EXPECT_TRUE(game.until([&] { return game.refused() == 2; }, misnamed));
  EXPECT_TRUE(game.players.empty());
}

TEST(WebRtcDoor, AChannelOfAnotherNameIsClosed) {
  Server game;
  Caller caller = game.call({.labels = {"chat", "reliable"}});
  ASSERT_TRUE(game.until([&] { return !caller.closed.empty() && !game.players.empty(); }, caller));
  EXPECT_THAT(caller.closed, ElementsAre("chat"));
  EXPECT_TRUE(game.players[0].is_open());
}

TEST(WebRtcDoor, HalfOpenPeersHoldLittleAndTheOldestGiveWay) {
  Server game{Config::parse("limits.max_strangers_per_address = 200")};
  const Caller first = game.join();
  game.players[0].activate();
  const std::size_t before = heap_in_use();
  for (int count = 0; count < 300; ++count) ASSERT_EQ(game.ask(offer_from(own_host)).status, 200);
  ASSERT_TRUE(game.until([&] { return game.refused() == 100; }));
  EXPECT_LT(heap_in_use() - std::min(before, heap_in_use()), 300U * 4096);
  const Caller second = game.join();
  EXPECT_TRUE(game.players[0].is_open());
}

TEST(WebRtcDoor, APeerThatIsRefusedIsToldSo) {
  Server game{Config::parse("limits.max_connections = 1")};
  const Caller first = game.join();
  game.players[0].activate();
  Caller second = game.call();
  EXPECT_EQ(game.farewell_to(second), farewell(0, "too_many_connections"));
  game.door.stop_accepting();
  EXPECT_THAT(game.call().answer, testing::FieldsAre(503, testing::_, HasSubstr("not accepting")));
}

TEST(WebRtcDoor, TheHostsFilterSeesWhereTheDatagramsComeFromToo) {
  Server game{{},
              raw_with([](auto& options) {
                options.admit = [](std::string_view address) { return !address.starts_with("[::1]"); };
              }),
              "webrtc://[::]:0"};
  Caller banned = game.call({.host = "::1"});
  ASSERT_EQ(banned.answer.status, 200);
  EXPECT_TRUE(game.until([&] { return game.refused() == 1; }, banned));
  EXPECT_TRUE(game.players.empty());
}

TEST(WebRtcDoor, NetherNetGivesTheHostsStatusAndByDefaultNeedsAnIdentity) {
  ListenOptions options;
  options.key_set = [] { return R"({"keys":[]})"; };
  const Server game{{}, options, "nethernet://127.0.0.1:0"};
  EXPECT_THAT(game.ask(get("/v1/join")), testing::FieldsAre(200, HasSubstr("application/json"), "{}"));
  game.door.set_status(R"({"name":"Ünï","players":3})");
  EXPECT_EQ(game.ask(get("/v1/join?x")).json().at("name"), "Ünï");
  for (const std::string& bad :
       std::vector<std::string>{"MCPE;a;", "[]", R"({"a":")" + std::string(5000, 'a') + "\"}"})
    EXPECT_THAT([&] { game.door.set_status(bad); }, refused_with<std::invalid_argument>("JSON object"));
  EXPECT_EQ(game.call({.path = "/v1/join/1"}).answer.status, 403);
  EXPECT_EQ(game.call().answer.status, 404);
}

TEST(WebRtcDoor, ItOnlyListensAndFreesItsPortWithTheRuntime) {
  std::string url;
  Connection outlives;
  {
    Server game;
    url = game.door.url();
    const Caller caller = game.join();
    outlives = game.players[0];
    EXPECT_THAT([&] { game.endpoint.listen(url); }, refused_with<std::runtime_error>("cannot listen"));
    EXPECT_THAT([&] { game.endpoint.connect(url); }, refused_with<std::invalid_argument>("can only listen"));
  }
  EXPECT_EQ(Server({}, raw(), url.c_str()).door.url(), url);
}

}  // namespace
}  // namespace tickferry::test::webrtc
