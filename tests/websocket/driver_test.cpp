// The WebSocket driver with no runtime, so that a test sees what a connection is told, and when.
#include "net/driver.hpp"

#include <openssl/ssl.h>

#include <atomic>

#include "net/websocket/progress.hpp"
#include "websocket/rig.hpp"

namespace tickferry::test::websocket {
namespace {

namespace platform = detail::platform;

struct NotingInlet final : Inlet {
  FeedResult feed(ByteView /*frame*/) override { return ++frames, FeedResult::accepted; }
  void closed() override { over = true; }
  void failed(std::string_view /*what*/) override { over = true; }
  void writable() override {}
  void set_backlog(std::size_t bytes) override {
    if (!over) backlog = bytes;
  }

  std::atomic<int> frames{0};
  std::atomic<bool> over{false};
  std::atomic<std::size_t> backlog{0};  // as it was before the end
};

struct WebSocketDriver : testing::Test {
  ~WebSocketDriver() override { driver->stop(); }

  std::uint16_t listen(const std::string& url, const std::vector<std::string>& hosts = {"127.0.0.1"}) {
    return port = driver->listen({detail::Url::parse(url), hosts, options, Limits{}, queue}).port;
  }
  std::unique_ptr<Transport> take() {
    std::unique_ptr<Transport> transport;
    EXPECT_TRUE(eventually([&] { return (transport = queue->take()) != nullptr; }));
    return transport;
  }
  platform::Descriptor call(const std::string& host = "127.0.0.1") const {
    return platform::connect_to(host, port, std::chrono::steady_clock::now() + 1min);
  }
  /// Runs `work` while the I/O thread waits in the filter.
  void while_held(const std::function<void()>& work) {
    const int before = asked;
    held = true;
    const auto caller = call();
    EXPECT_TRUE(eventually([&] { return asked > before; }));
    work();
    held = false;
  }
  bool admit() {
    if (on_admit) on_admit();
    const bool waits = held;
    ++asked;
    return !waits || eventually([&] { return !held; });
  }

  std::atomic<int> asked{0};
  std::atomic<bool> held{false};
  std::function<void()> on_admit;  // set it only while the I/O thread is held
  ListenOptions options = raw_listening();
  std::uint16_t port = 0;
  Pki pki;
  std::shared_ptr<NotingInlet> inlet = std::make_shared<NotingInlet>();
  std::shared_ptr<detail::AcceptQueue> queue =
      std::make_shared<detail::AcceptQueue>(100, [this](std::string_view) { return admit(); });
  std::unique_ptr<detail::TransportDriver> driver =
      detail::Component::find("websocket")([](LogLevel, std::string_view) {});
};

TEST_F(WebSocketDriver, ALinkIsFreedAfterABadFrameHasCrossedItsClose) {
  const StockPeer peer{listen("ws://127.0.0.1:0")};
  const auto transport = take();
  while_held([&] {
    peer.client.send(frame(last, "continues nothing"));
    transport->start(inlet);
    transport->abandon(Cause::handler_error);
  });
  EXPECT_EQ(peer.next().close_code(), 1011);
  const std::weak_ptr<Inlet> watched = std::exchange(inlet, nullptr);
  EXPECT_TRUE(eventually([&] { return watched.expired(); }));
}

TEST_F(WebSocketDriver, WhatTheSystemHasTakenIsOwedUntilThePeerAnswersTheClose) {
  const StockPeer peer{listen("ws://127.0.0.1:0")};
  const auto transport = take();
  transport->start(inlet);
  transport->send(bytes_of("last words"), Reliability::reliable_ordered);
  transport->flush();
  ASSERT_TRUE(eventually([&] { return inlet->backlog == 0; }));
  transport->close();
  EXPECT_NE(inlet->backlog, 0U);
  EXPECT_EQ(peer.next().payload, "last words");
  EXPECT_EQ(peer.next().opcode, close);
  while_held([&] { EXPECT_NE(inlet->backlog, 0U); });
  peer.client.send(frame(close, ""));
  ASSERT_TRUE(eventually([&] { return inlet->over.load(); }));
  EXPECT_EQ(inlet->backlog, 0U);
}

TEST_F(WebSocketDriver, WhatCameBeforeAnAnsweredPingIsNotOwed) {
  const StockPeer peer{listen("ws://127.0.0.1:0")};
  const auto transport = take();
  transport->send(bytes_of("welcome"), Reliability::reliable_ordered);
  transport->start(inlet);
  EXPECT_EQ(peer.next().payload, "welcome");
  peer.client.send(frame(pong, "1") + frame(binary, "x"));
  ASSERT_TRUE(eventually([&] { return inlet->frames == 1; }));
  while_held([&] {
    transport->close();
    EXPECT_EQ(inlet->backlog, 0U);
  });
}

TEST_F(WebSocketDriver, ANameIsServedAtEachOfItsAddressesOrAtNone) {
  platform::Descriptor other;
  try {
    other = platform::listen_on("::1", 0);
  } catch (const std::runtime_error& error) {
    GTEST_SKIP() << "loopback has no IPv6 address: " << error.what();
  }
  const std::vector<std::string> hosts{"127.0.0.1", "127.0.0.1", "::1"};
  const std::string taken = "ws://localhost:" + std::to_string(platform::local_port(other.get()));
  EXPECT_THAT([&] { listen(taken, hosts); }, refused_with<std::runtime_error>(port_taken_text()));
  listen("ws://localhost:0", hosts);
  const std::array callers{call("127.0.0.1"), call("::1")};
  EXPECT_TRUE(eventually([&] { return asked == 2; }));
}

std::string client_hello() {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context{SSL_CTX_new(TLS_method()), SSL_CTX_free};
  const std::unique_ptr<SSL, decltype(&SSL_free)> session{SSL_new(context.get()), SSL_free};
  SSL_set_bio(session.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_connect(session.get());
  std::string hello(BIO_ctrl_pending(SSL_get_wbio(session.get())), '\0');
  BIO_read(SSL_get_wbio(session.get()), hello.data(), static_cast<int>(hello.size()));
  return hello;
}

TEST_F(WebSocketDriver, OtherWorkComesBetweenTlsHandshakesAndAllAreAnswered) {
  constexpr int count = 20;
  options = pki.listening();
  listen("wss://127.0.0.1:0");
  std::vector<platform::Descriptor> callers(count);
  for (auto& each : callers) each = call();
  ASSERT_TRUE(eventually([&] { return asked == count; }));
  const auto answered = [&] {
    return std::count_if(callers.begin(), callers.end(), [](const platform::Descriptor& each) {
      platform::Watch watch{each.get()};
      platform::wait_for_any({&watch, 1}, std::chrono::steady_clock::now());
      return watch.ready;
    });
  };
  std::atomic<std::ptrdiff_t> before_the_latecomer{-1};
  platform::Descriptor latecomer;
  while_held([&] {
    const std::string hello = client_hello();
    for (const auto& each : callers) send_some(static_cast<std::intptr_t>(each.get()), hello);
    latecomer = call();
    on_admit = [&] { before_the_latecomer = answered(); };
  });
  ASSERT_TRUE(eventually([&] { return asked == count + 2; }));
  EXPECT_LT(before_the_latecomer, count / 2);
  EXPECT_TRUE(eventually([&] { return answered() == count; }));
}

TEST_F(WebSocketDriver, ATlsListenerThatIsNotAcceptingShakesNoHands) {
  options = pki.listening();
  queue->set_accepting(false);
  EXPECT_TRUE((Client{listen("wss://127.0.0.1:0"), client_hello()}.has_ended()));
  EXPECT_EQ(queue->refused(), 1U);
}

TEST(WebSocketProgress, AWriteThatHadToWaitIsASignOfLifeAndSmallQuickOnesAreNot) {
  detail::websocket::Progress progress;
  for (int count = 0; count < 63; ++count) EXPECT_EQ(progress.note_write(1024, 1ms, 10s), 0s);
  EXPECT_EQ(progress.note_write(1024, 0s, 10s), 10s);
  EXPECT_EQ(progress.note_write(1024, 0s, 10s), 0s);
  EXPECT_EQ(progress.note_write(1024, 8s, 10s), 26s);
  EXPECT_EQ(progress.note_write(1024, 25s, 10s), 30s);
}

}  // namespace
}  // namespace tickferry::test::websocket
