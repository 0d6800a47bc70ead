// A connection's way through a Login, as the game and the client see it.
#include "login/rig.hpp"

namespace tickferry::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

using Logins = LoginRig;
INSTANTIATE_TEST_SUITE_P(, Logins, testing::Bool(),
                         [](const auto& row) { return row.param ? "Async" : "Inline"; });

TEST_P(Logins, OverNetherNetThereIsNoHandshake) {
  start();
  const Client& client = over_nethernet();
  const std::string data = json{{"SkinData", std::string(750'000, 'A')}}.dump();
  EXPECT_EQ(agree_on_settings(client), (Bytes{0x8f, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0}));
  client.connection.send(login_packet(with_token(Draft{client.key}.text()), es384(client.key, data)));
  client.connection.send(bytes_of("early"));
  EXPECT_EQ(next_packet(client), login_success);
  ASSERT_THAT(players, ElementsAre(testing::FieldsAre("Ada", adas_xuid, adas_uuid, 2169, true, data)));

  client.connection.send(bytes_of("late"));
  client.connection.close();
  ASSERT_TRUE(run_until([&] { return !closes.empty(); }));
  EXPECT_THAT(heard, ElementsAre("early", "late"));
  EXPECT_TRUE(opened.empty() && failures.empty());
}

TEST_P(Logins, OverRakNetThePlayerComesOnceTheCipherHasProvedItsKey) {
  start();
  const Client& client = over_raknet();
  start_cipher(client, send_login(client, client.login()));
  expect_that_the_game_saw_nothing();
  client.connection.send(Bytes{4});
  client.connection.send(bytes_of("hello"));
  EXPECT_EQ(next_packet(client), login_success);
  ASSERT_TRUE(run_until([&] { return !heard.empty(); }));
  EXPECT_THAT(heard, ElementsAre("hello"));

  clock.advance(config.limits.handshake_timeout);  // which ends one that is not activated
  joined.at(0).send(bytes_of("welcome"));
  EXPECT_EQ(string_of(next_packet(client)), "welcome");
  EXPECT_EQ(runtime->snapshot().connections.at(0).name, "Ada");
}

TEST_P(Logins, AReplayedLoginCannotPassTheCipher) {
  start();
  const Bytes overheard = Client{}.login();
  const Client& hasty = over_raknet();
  agree_on_settings(hasty);
  hasty.connection.send(overheard);
  hasty.connection.send(Bytes{4});  // in the same frame, and so in the clear
  EXPECT_THAT(string_of(next_packet(hasty)), HasSubstr("other packets came with the Login"));
  failure_of(hasty);

  for (const bool guesses : {false, true}) {
    const Client& client = over_raknet();
    const Bytes handshake = send_login(client, overheard);
    if (guesses) start_cipher(client, handshake);
    client.connection.send(Bytes{4});
    ASSERT_TRUE(run_until([&] { return failures.size() == (guesses ? 3 : 2); }));
    EXPECT_TRUE(failures.back().is_fault());
  }
  expect_that_the_game_saw_nothing();
}

TEST_P(Logins, AReplayedLoginIsRefusedUnderAnotherOffer) {
  start();
  const Client& client = over_nethernet();
  const std::string why = "login refused: the Login's key is not the offer's";
  agree_on_settings(client);
  client.connection.send(Client{}.login());
  client.connection.send(bytes_of("as Ada"));
  const std::string told = static_cast<char>(why.size()) + why;
  EXPECT_EQ(string_of(next_packet(client)), std::string("\x05\x5c\x00", 3) + told + told);
  EXPECT_EQ(failure_of(client), why);
  expect_that_the_game_saw_nothing();
}

TEST_P(Logins, AProtocolThatIsNotServedGetsItsPlayStatus) {
  start();
  for (const auto& [protocol, status] : {std::pair{593U, 1}, {818U, 1}, {0xffff'ffffU, 1}, {2193U, 2}}) {
    const Client& client = over_nethernet();
    client.connection.send(with_protocol({0xc1, 1}, protocol));
    EXPECT_THAT(next_packet(client), ElementsAre(2, 0, 0, 0, status));
    EXPECT_THAT(failure_of(client),
                HasSubstr(status == 1 ? "the client is outdated" : "the server is outdated"));
  }
  expect_that_the_game_saw_nothing();
}

TEST_P(Logins, AnOlderProtocolGetsItsOwnFramesAndDisconnect) {
  start();
  const Client& client = over_raknet();
  agree_on_settings(client, 594);
  client.connection.send(client.login(594));
  start_cipher(client, next_packet(client));
  client.connection.send(Bytes{4});
  ASSERT_EQ(next_packet(client), login_success);
  bedrock::kick(joined.at(0), players.at(0).protocol, "bye");
  EXPECT_THAT(next_packet(client), ElementsAre(5, 0, 3, 'b', 'y', 'e'));
  EXPECT_TRUE(client.connection.is_open());
  client.connection.close();
  ASSERT_TRUE(run_until([&] { return !closes.empty(); }));
  EXPECT_EQ(closes[0].detail, "bye");
}

TEST_P(Logins, WithCompressionOffTheClientIsToldNotToCompress) {
  config.codec.compression = Compression::off;
  start();
  const Client& client = over_raknet();
  EXPECT_EQ(agree_on_settings(client), (Bytes{0x8f, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}));
  client.connection.send(client.login());
  EXPECT_EQ(next_packet(client).at(0), 3);
}

TEST_P(Logins, AMalformedLoginIsRefusedWithItsFault) {
  options.max_client_data = 1000;
  start();
  Bytes cut = Client{}.login();
  cut.pop_back();
  for (const auto& [packet, why] : std::vector<std::pair<Bytes, std::string>>{
           {{9, 1}, "another packet came in place of packet 1"},
           {{0x81, 0x08, 0, 0, 8, 0x79}, "another packet came in place of packet 1"},  // a sub-client's
           {cut, "a packet is cut off"},
           {{1, 0, 0, 8, 0x79, 255, 255, 255, 255, 255, 1}, "a length has more than five bytes"},
           {Client{}.login(776), "the Login names another protocol"},
           {login_packet(std::string(65'537, ' '), ""), "the Login's identity has over 64 KiB"},
           {login_packet("{}", std::string(1001, 'A')), "the client data exceeds max_client_data = 1000"},
           {login_packet(R"({"chain":[""]})", ""),
            "the Login has no token, and a chain is only for older clients over RakNet"}}) {
    const Client& client = over_nethernet();
    EXPECT_THAT(string_of(send_login(client, packet)), HasSubstr(why));
    EXPECT_EQ(failure_of(client), "login refused: " + why);
  }
  const Client& client = over_nethernet();
  client.connection.send(bytes_of("hello"));
  EXPECT_THAT(next_packet(client), IsEmpty());
  expect_that_the_game_saw_nothing();
}

TEST_P(Logins, OfflinePlayersNeedTheOptionOrTheirListeners) {
  start();
  const auto answer = [&](const Client& client) {
    const std::string token = es384(client.key, Draft{client.key}.claims.dump());
    return send_login(client, login_packet(with_token(token, 2), es384(client.key, "{}")));
  };
  EXPECT_THAT(string_of(answer(over_nethernet())), HasSubstr("only players who are signed in"));
  EXPECT_EQ(answer(over_nethernet(true)), login_success);
  options.offline = true;
  make_login();
  EXPECT_EQ(answer(over_nethernet()), login_success);
  EXPECT_THAT(players, testing::Each(testing::Field(&bedrock::Player::xuid, "")));
}

TEST_P(Logins, HooksAndPullersSeeNothingBeforeThePlayer) {
  start();
  game->on_packet({});
  game->add_receive_hook(
      [&](const Connection&, PacketEvent& event) { heard.push_back(string_of(event.bytes())); });
  const Client& client = over_nethernet();
  ASSERT_EQ(send_login(client, client.login()), login_success);
  client.connection.send(bytes_of("hello"));
  ASSERT_TRUE(run_until([&] { return joined.at(0).receive().status == ReceiveStatus::has_data; }));
  EXPECT_THAT(heard, ElementsAre("hello"));
}

TEST_P(Logins, OtherFormatsComeToTheOpenHandler) {
  start();
  listen("raknet://127.0.0.1:3", {.format = Format::raw})
      ->offer(plug_in(clients.emplace_back(), Format::raw));
  clients.back().connection.send(bytes_of("hello"));
  ASSERT_TRUE(run_until([&] { return !heard.empty(); }));
  EXPECT_THAT(opened, SizeIs(1));
}

TEST_P(Logins, AHostsOwnTransportBringsItsOffersKey) {
  start();
  const auto open = [&](Client& client) {
    return game->open(plug_in(client, Format::nethernet), {.codec = {{.format = Format::nethernet}}});
  };
  Client& known = clients.emplace_back();
  const Connection connection = open(known);
  EXPECT_THROW(login->begin(connection, Bytes(97, 4)), std::invalid_argument);
  login->begin(connection, known.key.public_key());
  EXPECT_THROW(login->begin(connection), std::logic_error);
  EXPECT_THROW(connection.activate(), std::logic_error);
  EXPECT_THROW(connection.move_to(*game), std::logic_error);
  known.connection.send(with_protocol({0xc1, 1}, 2169));
  known.connection.flush();
  EXPECT_EQ(connection.receive().status, ReceiveStatus::no_data);
  next_packet(known);
  known.connection.enable_compression();
  known.connection.send(known.login());
  EXPECT_EQ(next_packet(known), login_success);
  EXPECT_THROW(login->begin(connection), std::logic_error);

  Client& unknown = clients.emplace_back();
  login->begin(open(unknown));
  send_login(unknown, unknown.login());
  EXPECT_THAT(failure_of(unknown), HasSubstr("neither a cipher nor the key of an offer"));
  EXPECT_THAT(closes, SizeIs(1));
  EXPECT_THROW(login->begin(game->open(make_memory_pair().first, {.codec = {{.format = Format::raw}}})),
               std::invalid_argument);
  EXPECT_THROW(login->begin(known.connection), std::invalid_argument);
}

TEST_P(Logins, AHostsOwnLoginCanReadTheOffersKey) {
  start_without_login();
  const Client& client = over_nethernet();
  ASSERT_TRUE(run_until([&] { return opened.size() == 1; }));
  over_raknet();
  ASSERT_TRUE(run_until([&] { return opened.size() == 2; }));
  EXPECT_EQ(bedrock::offer_key(opened[0]), client.key.public_key());
  EXPECT_THAT(bedrock::offer_key(opened[1]), IsEmpty());
  opened[0].activate();
  EXPECT_THROW(bedrock::offer_key(opened[0]), std::logic_error);
  EXPECT_THAT(bedrock::offer_key({}), IsEmpty());
}

TEST_P(Logins, AVerdictWakesTheGame) {
  start();
  begin_held_check();
  const auto woken = std::make_shared<std::atomic<bool>>(false);
  game->site().on_wake([woken] { *woken = true; });
  keys.hold(false);
  EXPECT_TRUE(eventually([&] {
    if (woken->exchange(false)) game->drain(forever);
    return !joined.empty();
  }));
}

TEST_P(Logins, AVerdictNeedsNoRoomInTheSitesQueue) {
  config.sites["main"].options.capacity = 1;
  start();
  begin_held_check();
  const auto fill = [&] { std::ignore = game->site().post([] {}); };
  fill();
  keys.hold(false);
  EXPECT_TRUE(eventually([&] {
    game->drain(forever);
    fill();
    return !joined.empty();
  }));
}

TEST_P(Logins, WithoutKeysTheClientIsToldToTryLaterAndTheLogWhy) {
  config.log.level = LogLevel::warning;
  keys.give("");
  start();
  const Client& client = over_nethernet();
  EXPECT_THAT(string_of(send_login(client, client.login())), HasSubstr("issuer's keys; try again later"));
  runtime.reset();
  EXPECT_THAT(logged, ElementsAre(HasSubstr("the vault is")));
}

TEST_P(Logins, ThoseWhoStallOrLeaveFail) {
  start();
  begin_held_check().connection.close();
  ASSERT_TRUE(run_until([&] { return !failures.empty(); }));
  EXPECT_EQ(failures[0].cause, Cause::remote_close);
  keys.hold(false);

  failures.clear();
  const Client& staller = over_raknet();
  send_login(staller, staller.login());
  clock.advance(config.limits.handshake_timeout);
  ASSERT_TRUE(run_until([&] { return !failures.empty(); }));
  EXPECT_EQ(failures[0].cause, Cause::handshake_timeout);
  expect_that_the_game_saw_nothing();
}

TEST_P(Logins, AHandlerThatThrowsClosesItsConnection) {
  start();
  login->on_player([](const Connection&, const bedrock::Player&) { throw std::runtime_error{"banned"}; });
  const Client& client = over_nethernet();
  agree_on_settings(client);
  client.connection.send(client.login());
  client.connection.send(bytes_of("early"));
  ASSERT_TRUE(run_until([&] { return !closes.empty(); }));
  EXPECT_EQ(closes[0].cause, Cause::handler_error);
  EXPECT_THAT(heard, IsEmpty());

  login->on_player({});
  const Client& next = over_nethernet();
  next.connection.send(with_protocol({0xc1, 1}, 2169));
  ASSERT_TRUE(run_until([&] { return !failures.empty(); }));
  EXPECT_THAT(failures[0].detail, HasSubstr("no handler of players"));
}

TEST_P(Logins, TheHandlerMayMoveThePlayerOrDestroyTheLogin) {
  config.sites = {{"main", {}}, {"world", {}}};
  start();
  Endpoint& world = runtime->endpoint("world");
  world.on_packet(
      [&](const Connection&, Packet packet) { heard.push_back("world " + string_of(packet.bytes())); });
  login->on_player([&](const Connection& from, const bedrock::Player& /*player*/) {
    login.reset();
    EXPECT_TRUE(from.move_to(world));
  });
  const Client& client = over_raknet();
  start_cipher(client, send_login(client, client.login()));
  client.connection.send(Bytes{4});
  client.connection.send(bytes_of("hello"));
  ASSERT_TRUE(run_until([&] { return world.drain(forever), !heard.empty(); }));
  EXPECT_THAT(heard, ElementsAre("world hello"));
}

TEST_P(Logins, AfterItsEndNobodyComesUnchecked) {
  start();
  EXPECT_THROW(bedrock::Login(*game, options), std::logic_error);
  const Client& halfway = over_raknet();
  start_cipher(halfway, send_login(halfway, halfway.login()));
  login.reset();
  halfway.connection.send(Bytes{4});
  EXPECT_THAT(string_of(next_packet(halfway)), HasSubstr("the server has stopped taking logins"));
  const Client& newcomer = over_nethernet();
  newcomer.connection.send(with_protocol({0xc1, 1}, 2169));
  EXPECT_THAT(next_packet(newcomer), IsEmpty());
  expect_that_the_game_saw_nothing();
}

TEST_P(Logins, ItMayOutliveItsRuntimeWithACheckUnderWay) {
  start();
  begin_held_check();
  EXPECT_TRUE(runtime->shutdown(1min).complete);
  runtime.reset();
  keys.hold(false);
  login.reset();
  expect_that_the_game_saw_nothing();
}

TEST_P(Logins, ABadOptionIsNamed) {
  config.bedrock.key_set_url = "http://localhost/";
  start_without_login();
  const auto failure_with = [&](const bedrock::LoginOptions& given) -> std::string {
    try {
      const bedrock::Login made{*game, given};
      return "";
    } catch (const std::exception& error) {
      return error.what();
    }
  };
  EXPECT_THAT(failure_with({}), HasSubstr("protocols: name the versions"));
  EXPECT_THAT(failure_with({.protocols = {2169, 553}}), HasSubstr("before protocol 554"));
  EXPECT_THAT(failure_with({.protocols = {2169}, .chain_root = "MHYw"}), HasSubstr("chain_root: "));
  EXPECT_THAT(failure_with({.protocols = {2169}, .max_client_data = 0}), HasSubstr("max_client_data"));
  EXPECT_THAT(failure_with({.protocols = {2169}}), HasSubstr("must begin with https://"));
  EXPECT_EQ(failure_with(options), "");
}

TEST_P(Logins, TheRootOfAChainIsMojangsUnlessTheHostHasItsOwn) {
  const KeyPair root = KeyPair::generate();
  const auto answer = [&](const Client& client, std::uint32_t protocol = 776) {
    const auto link = [&](const KeyPair& signer, const KeyPair& next) {
      return es384(signer, json{{"iss", "Mojang"},
                                {"exp", seconds_now() + 3600},
                                {"identityPublicKey", der_of(next)},
                                {"extraData", {{"displayName", "Ada"}, {"XUID", adas_xuid}}}}
                               .dump());
    };
    const json identity{{"chain", {link(client.key, root), link(root, root), link(root, client.key)}}};
    agree_on_settings(client, protocol);
    client.connection.send(login_packet(identity.dump(), es384(client.key, "{}"), protocol));
    return next_packet(client);
  };
  config.bedrock.issuer = "https://localhost/";
  start();
  EXPECT_THAT(string_of(answer(over_raknet())), HasSubstr("no token of this server's issuer"));
  config.bedrock.issuer = BedrockConfig{}.issuer;
  start();
  EXPECT_THAT(string_of(answer(over_raknet())), HasSubstr("does not lead to the root key"));
  options.chain_root = der_of(root);
  make_login();
  EXPECT_EQ(answer(over_raknet()).at(0), 3);
  EXPECT_THAT(string_of(answer(over_raknet(), 2169)), HasSubstr("only for older clients"));
}

TEST_P(Logins, TheClientDataOfThoseWhoNeverAnswerTheHandshakeIsBounded) {
  config.limits.total_decoded_bytes = std::size_t{1} << 20U;
  start();
  const auto answer_to = [&](const Client& client) {
    const std::string skin = json{{"SkinData", std::string(140'000, 'a')}}.dump();
    return send_login(client, login_packet(with_token(Draft{client.key}.text()), es384(client.key, skin)));
  };
  const Client& first = over_raknet();
  EXPECT_EQ(answer_to(first).at(0), 3);
  EXPECT_EQ(answer_to(over_raknet()).at(0), 3);
  EXPECT_THAT(string_of(answer_to(over_raknet())), HasSubstr("unfinished; try again later"));
  first.connection.close();
  ASSERT_TRUE(run_until([&] { return !failures.empty(); }));
  EXPECT_EQ(answer_to(over_raknet()).at(0), 3);
}

}  // namespace
}  // namespace tickferry::test
