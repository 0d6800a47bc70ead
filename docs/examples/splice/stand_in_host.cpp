#include "stand_in_host.hpp"

#include <libdeflate.h>

#include <utility>

namespace host {
namespace {

constexpr char frame_marker = '\xfe';
constexpr char deflated = '\x00';
constexpr char plain = '\xff';

}  // namespace

void Referee::require(bool holds, const char* rule) {
  if (holds) return;  // with no lock, which would hide races from ThreadSanitizer
  const std::lock_guard lock{mutex_};
  broken_rules_.insert(rule);
}

std::set<std::string> Referee::broken_rules() const {
  const std::lock_guard lock{mutex_};
  return broken_rules_;
}

void Pipe::push(std::string frame) {
  const std::lock_guard lock{mutex_};
  frames_.push_back(std::move(frame));
}

std::optional<std::string> Pipe::pop() {
  const std::lock_guard lock{mutex_};
  if (frames_.empty()) return std::nullopt;
  std::string frame = std::move(frames_.front());
  frames_.pop_front();
  return frame;
}

void CodecThreads::note_call() {
  if (referee_.on_game_thread())
    return referee_.require(!worker_, "the codec never returns to the game thread");
  referee_.require(may_leave_game_thread, "the codec stays on the game thread during the login");
  if (!worker_) worker_ = std::this_thread::get_id();
  referee_.require(worker_ == std::this_thread::get_id(), "the codec stays on one worker");
  calls_off_game_thread.fetch_add(1, std::memory_order_relaxed);
}

TransportPeer::~TransportPeer() {
  referee_.require(referee_.on_game_thread(), "the game thread destroys the transport");
  socket_->server_left = true;
}

void TransportPeer::sendPacket(const std::string& data, Delivery, Hint) {
  referee_.require(thread_safe_send_ || referee_.on_game_thread(), "the game thread sends on the transport");
  socket_->to_client.push(frame_marker + data);
}

Status TransportPeer::receivePacket(std::string& data) {
  referee_.require(referee_.on_game_thread(), "the game thread reads the transport");
  if (read_buffer_.empty()) return client_left_ ? Status::BrokenData : Status::NoData;
  const std::string frame = std::move(read_buffer_.front());
  read_buffer_.pop_front();
  if (!frame.starts_with(frame_marker)) return Status::BrokenData;
  data = frame.substr(1);
  return Status::HasData;
}

void TransportPeer::flush(std::function<void()>&& done) {
  referee_.require(thread_safe_send_ || referee_.on_game_thread(), "the game thread flushes the transport");
  if (done) done();
}

void TransportPeer::update() {
  referee_.require(referee_.on_game_thread(), "the game thread updates the transport");
  client_left_ = socket_->client_left;
  while (auto frame = socket_->to_server.pop()) read_buffer_.push_back(std::move(*frame));
}

void CompressionPeer::sendPacket(const std::string& data, Delivery delivery, Hint hint) {
  threads_->note_call();
  if (!enabled_) return below->sendPacket(data, delivery, hint);
  if (hint == Hint::Incompressible || data.size() < 256)
    return below->sendPacket(plain + data, delivery, hint);

  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor{
      libdeflate_alloc_compressor(1), libdeflate_free_compressor};
  std::string payload(1 + libdeflate_deflate_compress_bound(compressor.get(), data.size()), deflated);
  payload.resize(1 + libdeflate_deflate_compress(compressor.get(), data.data(), data.size(), &payload[1],
                                                 payload.size() - 1));
  below->sendPacket(payload, delivery, hint);
}

Status CompressionPeer::receivePacket(std::string& data) {
  threads_->note_call();
  const Status status = below->receivePacket(data);
  if (status != Status::HasData || !enabled_) return status;
  if (data.starts_with(plain)) {
    data.erase(0, 1);
    return Status::HasData;
  }
  if (!data.starts_with(deflated)) return Status::BrokenData;

  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor{
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
  constexpr std::size_t largest_batch = 65'536;
  const std::string payload = std::exchange(data, std::string(largest_batch, '\0'));
  std::size_t size = 0;
  const auto result = libdeflate_deflate_decompress(decompressor.get(), &payload[1], payload.size() - 1,
                                                    data.data(), data.size(), &size);
  data.resize(size);
  return result == LIBDEFLATE_SUCCESS ? Status::HasData : Status::BrokenData;
}

void EncryptionPeer::enable(const Key& key) {
  outbound_.emplace(key);
  inbound_.emplace(key);
}

void EncryptionPeer::sendPacket(const std::string& data, Delivery delivery, Hint hint) {
  threads_->note_call();
  below->sendPacket(outbound_ ? outbound_->encrypt(data) : data, delivery, hint);
}

Status EncryptionPeer::receivePacket(std::string& data) {
  threads_->note_call();
  const Status status = below->receivePacket(data);
  if (status != Status::HasData || !inbound_) return status;
  return inbound_->decrypt(data) ? Status::HasData : Status::BrokenData;
}

Player::Player(std::shared_ptr<Socket> socket, const Key& key, Referee& referee, bool thread_safe_send)
    : threads{std::make_shared<CodecThreads>(referee)}, key_{key} {
  auto compression = std::make_shared<CompressionPeer>(threads);
  auto encryption = std::make_shared<EncryptionPeer>(threads);
  encryption->below = std::make_shared<TransportPeer>(std::move(socket), referee, thread_safe_send);
  compression->below = encryption;
  top = compression;
  compression_ = compression;
  encryption_ = encryption;
}

bool Player::tick() {
  top->update();
  std::string packet;
  Status status = Status::NoData;
  while ((status = top->receivePacket(packet)) == Status::HasData) on_packet(packet);
  return status != Status::BrokenData;
}

void Player::on_packet(const std::string& packet) {
  top->sendPacket(packet, Delivery::ReliableOrdered, Hint::Compressible);
  if (logged_in) return;
  top->flush({});  // the answer leaves under the old settings
  if (const auto peer = compression_.lock(); peer && packet == "settings") peer->enable();
  if (const auto peer = encryption_.lock(); peer && packet == "login") peer->enable(key_);
  if (packet == "ready") logged_in = threads->may_leave_game_thread = true;
}

}  // namespace host
