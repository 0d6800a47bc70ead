#include <cstring>
#include <set>
#include <stdexcept>
#include <vector>

#include "c/support.hpp"

namespace tickferry::test {
namespace {

class CSite : public testing::Test {
 protected:
  CSite() {
    auto options = sized<tickferry_site_options>();
    options.capacity = 2;
    EXPECT_EQ(tickferry_site_create(&options, &site), TICKFERRY_OK);
    tickferry_site_bind(site);
  }
  ~CSite() override { tickferry_site_destroy(site); }

  tickferry_ticket* post(std::int64_t timeout = minute, const tickferry_request_options* options = nullptr) {
    tickferry_ticket* ticket = nullptr;
    EXPECT_EQ(tickferry_post(site, Counted::job, &counted, Counted::free, timeout, options, &ticket),
              TICKFERRY_OK);
    return ticket;
  }
  tickferry_ticket* request(const char* name, const std::string& text,
                            const tickferry_request_options* options = nullptr) {
    tickferry_ticket* ticket = nullptr;
    EXPECT_EQ(tickferry_request(site, name, text.data(), text.size(), minute, options, &ticket),
              TICKFERRY_OK);
    return ticket;
  }
  std::size_t drain() {
    auto result = sized<tickferry_drain_result>();
    EXPECT_EQ(tickferry_site_drain(site, TICKFERRY_FOREVER, &result), TICKFERRY_OK);
    return result.drained;
  }

  Counted counted;
  tickferry_site* site = nullptr;
};

TEST_F(CSite, AJobsContextIsFreedOnceOnEveryPath) {
  int freed = 0;
  const auto expect = [&](tickferry_ticket* ticket, const std::string& reply) {
    EXPECT_EQ(reply_of(ticket), reply);
    EXPECT_EQ(counted.freed, ++freed) << reply;
  };
  tickferry_ticket* ticket = post();
  EXPECT_EQ(drain(), 1U);
  expect(ticket, "0:");
  ticket = post();
  EXPECT_EQ(tickferry_ticket_cancel(ticket), 1);
  expect(ticket, "4:");
  expect(post(0), "5:");

  auto options = sized<tickferry_request_options>();
  ASSERT_EQ(tickferry_owner_create(site, &options.owner), TICKFERRY_OK);
  tickferry_ticket* const owned = post(minute, &options);
  ticket = post();
  expect(post(), "2:the site is at its limit: capacity = 2");
  EXPECT_EQ(tickferry_owner_destroy(options.owner), TICKFERRY_OK);
  expect(owned, "4:");
  EXPECT_EQ(tickferry_site_close(site), 1);
  expect(ticket, "3:");

  ticket = owned;
  EXPECT_TRUE(fails(tickferry_post(site, Counted::job, &counted, Counted::free, 0, &options, &ticket),
                    TICKFERRY_STALE_HANDLE, "this owner has been freed"));
  EXPECT_EQ(ticket, nullptr);
  EXPECT_TRUE(fails(tickferry_post(site, nullptr, &counted, Counted::free, 0, nullptr, nullptr),
                    TICKFERRY_INVALID_ARGUMENT, "job is null"));
  EXPECT_EQ(counted.freed, freed + 2);
  EXPECT_EQ(counted.runs, 1);
}

TEST_F(CSite, AFailureCarriesItsOwnMessageAndNoEarlierOne) {
  const auto reply_to = [&](std::function<tickferry_result(tickferry_call*)> body) {
    counted.body = std::move(body);
    tickferry_ticket* const ticket = post();
    drain();
    return reply_of(ticket);
  };
  EXPECT_EQ(reply_to([](tickferry_call*) { return tickferry_fail("no player"); }), "1:no player");
  EXPECT_EQ(reply_to([](tickferry_call*) { return -9; }), "1:a callback returned -9");
  EXPECT_EQ(reply_to([](tickferry_call*) { return tickferry_site_close(nullptr); }), "1:site is null");
  EXPECT_EQ(reply_to([](tickferry_call*) -> tickferry_result { throw std::runtime_error{"from C++"}; }),
            "1:from C++");
  EXPECT_EQ(reply_to([&](tickferry_call*) { return tickferry_site_destroy(site); }),
            "1:a site cannot be destroyed during its drain");
  tickferry_promise* promise = nullptr;
  EXPECT_THAT(reply_to([&](tickferry_call* call) { return tickferry_call_defer(call, &promise); }),
              testing::HasSubstr("only a handler"));

  std::string accents;
  while (accents.size() < 5000) accents += "é";
  tickferry_fail(accents.c_str());
  EXPECT_EQ(tickferry_error_message(), accents.substr(0, 2046));
}

TEST_F(CSite, HandlersAreToldApartByName) {
  Counted other;
  tickferry_promise* promise = nullptr;
  other.body = [&](tickferry_call* call) { return tickferry_call_defer(call, &promise); };
  tickferry_owner* owner = nullptr;
  tickferry_owner_create(site, &owner);
  EXPECT_EQ(tickferry_handle(site, nullptr, "echo", Counted::handler, &counted, Counted::free), TICKFERRY_OK);
  EXPECT_EQ(tickferry_handle(site, owner, "later", Counted::handler, &other, Counted::free), TICKFERRY_OK);
  EXPECT_TRUE(fails(tickferry_handle(site, owner, "echo", Counted::handler, &other, Counted::free),
                    TICKFERRY_INVALID_STATE, "echo already has a handler"));
  EXPECT_TRUE(fails(tickferry_handle(site, owner, "", Counted::handler, &other, Counted::free),
                    TICKFERRY_INVALID_ARGUMENT, "1 to 256 bytes"));

  const std::string binary{"a\0b", 3};
  tickferry_ticket* const echoed = request("echo", binary);
  tickferry_ticket* later = request("later", "");
  EXPECT_EQ(reply_of(request("ech", "")), "8:");
  drain();
  EXPECT_EQ(reply_of(echoed), "0:" + binary);
  EXPECT_EQ(reply_of(later), "not ready");
  EXPECT_EQ(tickferry_promise_fulfil(promise, "now", 3), 1);
  EXPECT_EQ(tickferry_promise_fail(promise, "again"), 0);
  EXPECT_EQ(tickferry_promise_release(promise), TICKFERRY_OK);
  EXPECT_EQ(reply_of(later), "0:now");

  later = request("later", "");
  drain();
  tickferry_promise_release(promise);
  EXPECT_EQ(reply_of(later), "9:");
  EXPECT_EQ(tickferry_owner_revoke(owner), 1);
  EXPECT_EQ(other.freed, 3);
  EXPECT_EQ(reply_of(request("later", "")), "8:");
  tickferry_owner_destroy(owner);
  tickferry_site_destroy(site);
  EXPECT_EQ(counted.freed, 1);
}

TEST_F(CSite, ARetryWithAKeyRunsOnceAndKeysAreSeparateForEachName) {
  for (const char* name : {"a", "b"})
    tickferry_handle(site, nullptr, name, Counted::handler, &counted, nullptr);
  auto options = sized<tickferry_request_options>();
  options.key = "key";
  const std::vector tickets{request("a", "first", &options), request("a", "first", &options),
                            request("b", "other", &options)};
  EXPECT_EQ(drain(), 2U);
  EXPECT_EQ(reply_of(tickets[0]) + reply_of(tickets[1]) + reply_of(tickets[2]), "0:first0:first0:other");
  tickferry_ticket* ticket = nullptr;
  EXPECT_TRUE(fails(tickferry_request(site, "a", "other", 5, minute, &options, &ticket),
                    TICKFERRY_INVALID_ARGUMENT, "different message"));
  options.fingerprint = 1;
  EXPECT_TRUE(fails(tickferry_request(site, "a", "first", 5, minute, &options, &ticket),
                    TICKFERRY_INVALID_ARGUMENT, "different message"));
  auto stats = sized<tickferry_site_stats>();
  tickferry_site_get_stats(site, &stats);
  EXPECT_EQ(std::tuple(stats.submitted, stats.replayed, stats.outcomes[TICKFERRY_DONE]),
            std::tuple(2U, 1U, 2U));
}

TEST_F(CSite, KeptRepliesAndPromisesHaveLimits) {
  auto limits = sized<tickferry_site_options>();
  limits.max_key_bytes = 4096;
  limits.max_deferred = 1;
  tickferry_site_destroy(site);
  ASSERT_EQ(tickferry_site_create(&limits, &site), TICKFERRY_OK);
  const std::string large(4096, 'r');
  tickferry_promise* promise = nullptr;
  counted.body = [&](tickferry_call* call) { return tickferry_call_defer(call, &promise); };
  tickferry_handle(site, nullptr, "later", Counted::handler, &counted, nullptr);

  auto options = sized<tickferry_request_options>();
  options.key = "first";
  tickferry_ticket_release(request("later", "", &options));
  drain();
  EXPECT_THAT(reply_of(request("later", "")), testing::HasSubstr("max_deferred = 1"));
  tickferry_promise_fulfil(promise, large.data(), large.size());
  tickferry_promise_release(promise);
  EXPECT_EQ(reply_of(request("later", "", &options)), "0:" + large);
  options.key = "second";
  EXPECT_THAT(reply_of(request("later", "", &options)), testing::HasSubstr("max_key_bytes = 4096"));
}

TEST_F(CSite, ARefusalWithNoTicketIsAnError) {
  const auto post_and_forget = [&] {
    return tickferry_post(site, Counted::job, &counted, Counted::free, minute, nullptr, nullptr);
  };
  EXPECT_EQ(post_and_forget() + post_and_forget(), TICKFERRY_OK);
  EXPECT_TRUE(fails(post_and_forget(), TICKFERRY_REFUSED, "capacity = 2"));
  EXPECT_EQ(counted.freed, 1);
  EXPECT_TRUE(
      fails(tickferry_request(site, "a", "", 0, minute, nullptr, nullptr), TICKFERRY_REFUSED, "no_handler"));
}

TEST_F(CSite, AReplyThatIsDoneAlwaysHasItsBytes) {
  tickferry_owner* owner = nullptr;
  tickferry_owner_create(site, &owner);
  tickferry_handle(site, owner, "echo", Counted::handler, &counted, nullptr);
  tickferry_ticket* const shared = request("echo", "both");
  tickferry_ticket* const unloaded = request("echo", "gone");
  std::string heard;
  const auto hear = [](void* context, const tickferry_reply* reply) {
    *static_cast<std::string*>(context) = text_of(reply->data, reply->data_size);
  };
  EXPECT_EQ(tickferry_ticket_then(shared, 0, hear, &heard, nullptr), 1);
  drain();
  EXPECT_EQ(heard + reply_of(shared), "both0:both");
  tickferry_owner_destroy(owner);
  EXPECT_THAT(reply_of(unloaded), testing::StartsWith("9:"));
}

TEST_F(CSite, ARequestsBytesCountAgainstTheCapacity) {
  tickferry_handle(site, nullptr, "echo", Counted::handler, &counted, nullptr);
  EXPECT_THAT(reply_of(request("echo", std::string(64 << 20, 'x'))), testing::HasSubstr("capacity_bytes"));
}

TEST_F(CSite, EveryWaiterSeesTheWholeReply) {
  tickferry_handle(site, nullptr, "echo", Counted::handler, &counted, nullptr);
  for (int round = 0; round < 100; ++round) {
    tickferry_ticket* const ticket = request("echo", "shared");
    const auto wait = [&] {
      auto reply = sized<tickferry_reply>();
      EXPECT_EQ(tickferry_ticket_wait(ticket, 0, &reply), TICKFERRY_OK);
      EXPECT_EQ(text_of(reply.data, reply.data_size), "shared");
    };
    std::thread first{wait};
    std::thread second{wait};
    drain();
    first.join();
    second.join();
    EXPECT_EQ(reply_of(ticket), "0:shared");
  }
}

TEST_F(CSite, ContinuationsWakesAndDeadlinesReachTheHost) {
  std::vector<std::int32_t> outcomes;
  const auto note = [](void* context, const tickferry_reply* reply) {
    static_cast<std::vector<std::int32_t>*>(context)->push_back(reply->outcome);
  };
  drain();
  Counted wakes;
  tickferry_site_on_wake(
      site, [](void* context) { Counted::job(context, nullptr); }, &wakes, Counted::free);
  tickferry_ticket* const ticket = post();
  std::int64_t until_next = 0;
  tickferry_site_expire(site, &until_next);
  EXPECT_TRUE(wakes.runs == 1 && until_next > 0 && until_next <= minute);
  for (const int on_game_thread : {0, 1})
    EXPECT_EQ(tickferry_ticket_then(ticket, on_game_thread, note, &outcomes, nullptr), 1);

  auto reply = sized<tickferry_reply>();
  tickferry_ticket_wait(ticket, 0, &reply);
  EXPECT_THAT(outcomes, testing::ElementsAre(TICKFERRY_WOULD_DEADLOCK));
  drain();
  EXPECT_EQ(outcomes.size(), 2U);
  tickferry_ticket_release(ticket);
  tickferry_site_on_wake(site, nullptr, nullptr, nullptr);
  EXPECT_EQ(wakes.freed, 1);
}

TEST_F(CSite, ATicketTellsTheTimeToItsDeadline) {
  const auto left_of = [&](std::int64_t timeout) {
    tickferry_ticket* const ticket = post(timeout);
    std::int64_t left = -1;
    EXPECT_EQ(tickferry_ticket_time_left(ticket, &left), TICKFERRY_OK);
    tickferry_ticket_release(ticket);
    return left;
  };
  EXPECT_EQ(left_of(0), 0);
  EXPECT_THAT(left_of(60 * minute), testing::AllOf(testing::Gt(30 * minute), testing::Le(60 * minute)));
  EXPECT_EQ(left_of(TICKFERRY_FOREVER), TICKFERRY_FOREVER);
}

TEST_F(CSite, AnotherThreadsDrainAndAnotherSitesOwnerAreRefused) {
  tickferry_ticket* const ticket = post();
  std::thread{[&] {
    EXPECT_TRUE(fails(tickferry_site_drain(site, 0, nullptr), TICKFERRY_WRONG_THREAD, "game thread"));
  }}.join();
  EXPECT_EQ(counted.runs, 0);
  tickferry_ticket_release(ticket);

  tickferry_site* other = nullptr;
  tickferry_owner* owner = nullptr;
  tickferry_site_create(nullptr, &other);
  tickferry_owner_create(other, &owner);
  EXPECT_TRUE(fails(tickferry_handle(site, owner, "a", Counted::handler, nullptr, nullptr),
                    TICKFERRY_INVALID_ARGUMENT, "another site"));
  tickferry_site_destroy(other);
  EXPECT_EQ(tickferry_owner_destroy(owner), TICKFERRY_OK);
}

TEST_F(CSite, AFreedHandleStaysStaleWhileItsSlotIsUsedAgain) {
  const auto churn = [&] {
    std::vector<tickferry_ticket*> live;
    std::set<tickferry_ticket*> ever;
    for (int round = 0; round < 3; ++round) {
      while (live.size() < 600) ASSERT_TRUE(ever.insert(live.emplace_back(post(0))).second);
      for (tickferry_ticket* ticket : ever) {
        const bool is_live = std::find(live.begin(), live.end(), ticket) != live.end();
        ASSERT_EQ(tickferry_ticket_release(ticket), is_live ? TICKFERRY_OK : TICKFERRY_STALE_HANDLE);
      }
      live.clear();
    }
  };
  std::thread other{churn};
  churn();
  other.join();
  EXPECT_TRUE(fails(tickferry_ticket_cancel(reinterpret_cast<tickferry_ticket*>(&counted)),
                    TICKFERRY_STALE_HANDLE, "ticket"));
}

TEST_F(CSite, AnOlderOrANewerStructWorksUnlessItSetsWhatIsUnknown) {
  struct {
    tickferry_site_options known;
    std::uint64_t from_the_future;
  } options{};
  const auto create = [&](std::size_t size) {
    options.known.size = size;
    tickferry_site* made = nullptr;
    const tickferry_result result = tickferry_site_create(&options.known, &made);
    if (made != nullptr) tickferry_site_destroy(made);
    return result;
  };
  EXPECT_EQ(create(sizeof options), TICKFERRY_OK);
  options.from_the_future = 1;
  EXPECT_TRUE(fails(create(sizeof options), TICKFERRY_INVALID_ARGUMENT, "does not have"));
  options.known.budget = -1;
  EXPECT_TRUE(fails(create(sizeof options.known), TICKFERRY_INVALID_ARGUMENT, "negative"));
  EXPECT_EQ(create(offsetof(tickferry_site_options, budget)), TICKFERRY_OK);
  EXPECT_TRUE(fails(create(0), TICKFERRY_INVALID_ARGUMENT, "set it to its sizeof"));

  struct {
    tickferry_drain_result known;
    std::uint64_t from_the_future;
  } result{{0, 9, 9, 9, 9}, 9};
  tickferry_ticket_release(post());
  EXPECT_EQ(tickferry_site_drain(site, 0, &result.known), TICKFERRY_INVALID_ARGUMENT);
  result.known.size = offsetof(tickferry_drain_result, left);
  tickferry_site_drain(site, 0, &result.known);
  EXPECT_EQ(std::tuple(result.known.drained, result.known.left), std::tuple(1U, 9U));
  result.known.size = sizeof result;
  tickferry_site_drain(site, 0, &result.known);
  EXPECT_EQ(std::tuple(result.known.size, result.known.left, result.from_the_future),
            std::tuple(sizeof result, 0U, 0U));
}

// A field that was added in padding would not change the size, which is how a struct's version is told.
#define ENDS_WITH(type, field) static_assert(offsetof(type, field) + sizeof(type::field) == sizeof(type))
// NOLINTBEGIN(bugprone-sizeof-expression)
ENDS_WITH(tickferry_site_options, max_deferred);
ENDS_WITH(tickferry_drain_result, left);
ENDS_WITH(tickferry_site_stats, running);
ENDS_WITH(tickferry_handler_stats, run);
ENDS_WITH(tickferry_reply, data_size);
ENDS_WITH(tickferry_request_options, name);
ENDS_WITH(tickferry_runtime_options, free_context);
ENDS_WITH(tickferry_ports, unused);
ENDS_WITH(tickferry_shutdown_report, stuck);
ENDS_WITH(tickferry_transport_callbacks, address);
ENDS_WITH(tickferry_enet_options, free_context);
ENDS_WITH(tickferry_connection_options, server_key);
ENDS_WITH(tickferry_listen_options, free_key_set_context);
ENDS_WITH(tickferry_packet_info, arrival);
ENDS_WITH(tickferry_close_reason, code);
ENDS_WITH(tickferry_login_options, unused);
ENDS_WITH(tickferry_player, signed_in);
ENDS_WITH(tickferry_connect_options, simulate);
ENDS_WITH(tickferry_link_simulation, unused);
ENDS_WITH(tickferry_token_options, claims);
ENDS_WITH(tickferry_hook_options, owner);
ENDS_WITH(tickferry_send_options, channel);
ENDS_WITH(tickferry_rate_limits, byte_rate);
ENDS_WITH(tickferry_connection_info, since_heard);
ENDS_WITH(tickferry_claims, json);
ENDS_WITH(tickferry_close_options, discard_backlog);
ENDS_WITH(tickferry_compression_options, no_id_byte);
// NOLINTEND(bugprone-sizeof-expression)

}  // namespace
}  // namespace tickferry::test
