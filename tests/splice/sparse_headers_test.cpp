// A host whose headers say as little as Endstone's releases do, and whose NetworkStatus really is empty.
#include <gmock/gmock.h>

#include <chrono>

#include "support/eventually.hpp"
#include "tickferry/runtime.hpp"
#include "tickferry/splice.hpp"

namespace tickferry::test::sparse_host {
namespace {

enum class Hint { Compressible, Incompressible };

struct BasePeer {
  using PacketRecvTimepointPtr = std::shared_ptr<std::chrono::steady_clock::time_point>;
  enum class Reliability { Reliable, ReliableOrdered };
  enum class DataStatus { HasData, NoData, BrokenData };
  struct NetworkStatus {};

  virtual ~BasePeer() = default;
  virtual void sendPacket(const std::string& data, Reliability reliability, Hint hint) {
    peer_->sendPacket(data, reliability, hint);
  }
  [[nodiscard]] virtual NetworkStatus getNetworkStatus() const { return peer_->getNetworkStatus(); }
  virtual void update() { peer_->update(); }
  virtual void flush(std::function<void()>&& done) { peer_->flush(std::move(done)); }
  [[nodiscard]] virtual bool isLocal() const { return false; }
  [[nodiscard]] virtual bool isEncrypted() const { return false; }
  [[nodiscard]] virtual bool isLan() const { return false; }
  virtual DataStatus _receivePacket(std::string& /*data*/, const PacketRecvTimepointPtr& /*time*/) {
    return DataStatus::NoData;
  }

  std::shared_ptr<BasePeer> peer_;
};

/// It passes a flush on, and leaves its callback to the peer below.
struct Batching : BasePeer {};
class Undefined;

struct OtherBase {
  virtual ~OtherBase() = default;
};
/// Its address is not that of its peer.
struct Marking final : OtherBase, BasePeer {
  void sendPacket(const std::string& data, Reliability reliability, Hint hint) override {
    peer_->sendPacket("host:" + data, reliability, hint);
  }
};

struct Socket final : BasePeer {
  void sendPacket(const std::string& data, Reliability /*reliability*/, Hint /*hint*/) override {
    if (data.ends_with("boom")) throw std::runtime_error{"the socket failed"};
    frames.push_back(data);
  }
  [[nodiscard]] NetworkStatus getNetworkStatus() const override { return ++questions, NetworkStatus{}; }
  void update() override {}
  void flush(std::function<void()>&& done) override {
    if (done) done();
  }

  std::vector<std::string> frames;
  mutable int questions = 0;
};

class SparseHeaders : public testing::Test {
 protected:
  SparseHeaders() {
    const auto marking = std::make_shared<Marking>();
    marking->peer_ = socket;
    batching->peer_ = marking;
    const std::weak_ptr<Undefined> compression = std::reinterpret_pointer_cast<Undefined>(marking);
    connection = splice.insert_under(batching, {.in_place_of = compression});
  }

  void send(const std::string& batch) { batching->sendPacket(batch, {}, Hint::Compressible); }
  Cause cause_of_end() {
    EXPECT_TRUE(eventually([&] {
      return batching->update(), game.drain(), game.flush(), connection.close_reason().has_value();
    }));
    return connection.close_reason().value_or(CloseReason{}).cause;
  }

  ManualClock clock;
  Runtime runtime{{.log = {LogLevel::off}}, {.clock = &clock}};
  Endpoint& game = runtime.endpoint();
  Splice<BasePeer, Batching> splice{game};
  const std::shared_ptr<Socket> socket = std::make_shared<Socket>();
  const std::shared_ptr<Batching> batching = std::make_shared<Batching>();
  Connection connection;
};

TEST_F(SparseHeaders, TheHostCompressesUntilThePluginSaysThatTheLoginIsOver) {
  batching->update();
  send("\1x");
  EXPECT_TRUE(splice.end_login(batching));
  batching->update();
  send("\1y");
  EXPECT_THAT(socket->frames, testing::ElementsAre("host:\1x", "\xff\1y"));
  EXPECT_EQ(runtime.snapshot().connections.at(0).state, "active");
}

TEST_F(SparseHeaders, ALoginThatIsNeverOverEndsAtTheHandshakeTimeout) {
  clock.advance(runtime.config().limits.handshake_timeout);
  EXPECT_EQ(cause_of_end(), Cause::handshake_timeout);
}

TEST_F(SparseHeaders, TheTransportIsAskedForItsEmptyStatus) {
  static_cast<void>(batching->getNetworkStatus());
  EXPECT_EQ(socket->questions, 1);
}

TEST_F(SparseHeaders, AFlushThatIsPassedDownHasItsCallbackCalledOnce) {
  int calls = 0;
  batching->flush([&] { ++calls; });
  EXPECT_EQ(calls, 1);
}

TEST_F(SparseHeaders, WhatAHostsPeerThrowsEndsTheConnection) {
  send("\4boom");
  send("\1x");
  EXPECT_EQ(cause_of_end(), Cause::peer_error);
  EXPECT_THAT(connection.close_reason()->detail, testing::HasSubstr("the socket failed"));
  EXPECT_THAT(socket->frames, testing::IsEmpty());
}

TEST_F(SparseHeaders, ABatchThatIsCutOffEndsTheConnectionAfterItsWholePackets) {
  send("\1x\5yz");
  EXPECT_EQ(cause_of_end(), Cause::truncated_batch);
  EXPECT_THAT(socket->frames, testing::ElementsAre("host:\1x"));
}

}  // namespace
}  // namespace tickferry::test::sparse_host
