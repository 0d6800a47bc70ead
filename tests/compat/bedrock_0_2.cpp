// What 0.2.0 adds for Bedrock: NetherNet, verifying a signature, and the splice.
#include "check_0_1.hpp"
#include "tickferry/chain.hpp"
#include "tickferry/key_pair.hpp"
#include "tickferry/memory_transport.hpp"
#include "tickferry/runtime.hpp"
#include "tickferry/splice.hpp"

namespace {

using namespace tickferry;

enum class Compressibility { Compressible, Incompressible };

/// As a host's header may declare it, with nothing defined and nothing befriended.
class NetworkPeer {
 public:
  using PacketRecvTimepointPtr = std::shared_ptr<std::chrono::steady_clock::time_point>;
  enum class Reliability { Reliable, ReliableOrdered, Unreliable, UnreliableSequenced };
  enum class DataStatus { HasData, NoData, BrokenData };
  struct NetworkStatus {};

  virtual ~NetworkPeer() = default;
  virtual void sendPacket(const std::string&, Reliability, Compressibility) = 0;
  [[nodiscard]] virtual NetworkStatus getNetworkStatus() const = 0;
  virtual void update() = 0;
  virtual void flush(std::function<void()>&&) = 0;
  [[nodiscard]] virtual bool isLocal() const = 0;
  [[nodiscard]] virtual bool isEncrypted() const = 0;
  [[nodiscard]] virtual bool isLan() const = 0;

 protected:
  virtual DataStatus _receivePacket(std::string&, const PacketRecvTimepointPtr&) = 0;
  std::shared_ptr<NetworkPeer> peer_;
};

/// Serves as each of the host's peers. The last of a chain keeps what it is sent.
class AnyPeer : public NetworkPeer {
 public:
  explicit AnyPeer(std::shared_ptr<NetworkPeer> below = {}) { peer_ = std::move(below); }

  void sendPacket(const std::string& data, Reliability reliability, Compressibility hint) override {
    peer_ ? peer_->sendPacket(data, reliability, hint) : void(sent += data);
  }
  [[nodiscard]] NetworkStatus getNetworkStatus() const override { return {}; }
  void update() override {}
  void flush(std::function<void()>&& /*done*/) override {}
  [[nodiscard]] bool isLocal() const override { return false; }
  [[nodiscard]] bool isEncrypted() const override { return false; }
  [[nodiscard]] bool isLan() const override { return false; }
  void log_in() { async_enabled_ = true; }

  std::string sent;

 protected:
  DataStatus _receivePacket(std::string& /*data*/, const PacketRecvTimepointPtr& /*time*/) override {
    return DataStatus::NoData;
  }
  bool async_enabled_ = false;
};

void use_splice(Endpoint& game) {
  const auto transport = std::make_shared<AnyPeer>();
  const auto compression = std::make_shared<AnyPeer>(transport);
  std::shared_ptr<NetworkPeer> top = std::make_shared<AnyPeer>(compression);
  std::weak_ptr<AnyPeer> batching = std::static_pointer_cast<AnyPeer>(top);
  Splice<NetworkPeer, AnyPeer> splice{game};

  CHECK(splice.insert_under(batching).is_open());
  CHECK(splice.remove(top, batching));
  const Splice<NetworkPeer, AnyPeer>::Options options{.name = "player",
                                                      .pool = "default",
                                                      .in_place_of = compression,
                                                      .compression = {.threshold = 100},
                                                      .worker_may_send = false};
  CHECK(splice.replace(top, batching, options).is_open());
  CHECK(splice.size() == 1);
  batching.lock()->log_in();
  top->update();
  top->sendPacket("hi", NetworkPeer::Reliability::ReliableOrdered, Compressibility::Compressible);
  CHECK(splice.remove(top, batching));
  CHECK(transport->sent == "\xff\x02hi");
}

}  // namespace

int main() {
  const Config config =
      Config::parse("network.async = false\ncodec = { format = 'nethernet', piece_size = 2 }");
  CHECK(config.codec.format == Format::nethernet && config.codec.piece_size == 2);
  Runtime runtime{config};
  Endpoint& game = runtime.endpoint();
  auto [near, far] = make_memory_pair();
  const Connection server = game.open(std::move(near));
  const Connection client = game.open(std::move(far), {.codec = CodecOptions{.format = Format::nethernet}});
  server.send(bytes_of("in pieces"));
  game.flush();
  CHECK(text_of(client.receive().packet.bytes()) == "in pieces");
  CHECK(ChainOptions{.piece_size = 0}.piece_size != CodecOptions{}.piece_size);
  CHECK(to_string(Cause::bad_counter) == "bad_counter" && to_string(Cause::empty_piece) == "empty_piece" &&
        to_string(Cause::too_many_pieces) == "too_many_pieces");

  const KeyPair keys = KeyPair::generate();
  CHECK(KeyPair::verify(keys.public_key(), bytes_of("token"), keys.sign(bytes_of("token"))));
  use_splice(game);
}
