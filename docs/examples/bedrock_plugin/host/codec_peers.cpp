#include "codec_peers.hpp"

#include <libdeflate.h>
#include <zlib.h>

#include <list>
#include <mutex>
#include <new>
#include <vector>

namespace stand_in {
namespace {

constexpr char deflated_id = '\x00';
constexpr char plain_id = '\xff';

/// Each thread reuses one, since setting it up costs more than most batches.
template <class Codec>
Codec& of_this_thread() {
  static std::mutex mutex;
  static std::list<Codec> all;
  thread_local Codec* own = nullptr;
  if (own != nullptr) return *own;
  const std::lock_guard lock{mutex};
  return *(own = &all.emplace_back());
}

class Libdeflate {
 public:
  Libdeflate() {
    if (!compressor_) throw std::bad_alloc{};
  }

  std::string payload_of(const std::string& batch) {
    const std::size_t room = libdeflate_deflate_compress_bound(compressor_.get(), batch.size());
    if (out_.size() <= room) out_.resize(1 + room, deflated_id);
    const std::size_t size =
        libdeflate_deflate_compress(compressor_.get(), batch.data(), batch.size(), &out_[1], room);
    return {out_.data(), 1 + size};
  }

 private:
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor_{
      libdeflate_alloc_compressor(6), libdeflate_free_compressor};
  std::vector<char> out_;
};

class Zlib {
 public:
  Zlib() {
    if (deflateInit2(&deflater_, 6, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK ||
        inflateInit2(&inflater_, -MAX_WBITS) != Z_OK)
      throw std::bad_alloc{};
  }
  Zlib(const Zlib&) = delete;
  Zlib& operator=(const Zlib&) = delete;
  ~Zlib() {
    deflateEnd(&deflater_);
    inflateEnd(&inflater_);
  }

  std::string payload_of(const std::string& batch) {
    deflateReset(&deflater_);
    std::string payload(1 + deflateBound(&deflater_, static_cast<uLong>(batch.size())), deflated_id);
    read_from(deflater_, batch, 0);
    write_to(deflater_, payload, 1);
    deflate(&deflater_, Z_FINISH);
    payload.resize(1 + deflater_.total_out);
    return payload;
  }

  bool inflate_in_place(std::string& data) {
    inflateReset(&inflater_);
    const std::string payload = std::exchange(data, {});
    read_from(inflater_, payload, 1);
    int result = Z_OK;
    while (result == Z_OK) {
      data.resize(data.size() * 2 + 4096);
      write_to(inflater_, data, inflater_.total_out);
      result = inflate(&inflater_, Z_NO_FLUSH);
    }
    data.resize(inflater_.total_out);
    return result == Z_STREAM_END;
  }

 private:
  static void read_from(z_stream& stream, const std::string& data, std::size_t start) {
    stream.next_in = reinterpret_cast<const Bytef*>(data.data() + start);
    stream.avail_in = static_cast<uInt>(data.size() - start);
  }
  static void write_to(z_stream& stream, std::string& data, std::size_t start) {
    stream.next_out = reinterpret_cast<Bytef*>(data.data() + start);
    stream.avail_out = static_cast<uInt>(data.size() - start);
  }

  z_stream deflater_{};
  z_stream inflater_{};
};

}  // namespace

void CompressedNetworkPeer::sendPacket(const std::string& batch, Reliability reliability,
                                       Compressibility compressibility) {
  last_sender.store(std::this_thread::get_id(), std::memory_order_relaxed);
  if (!enabled_) return peer_->sendPacket(batch, reliability, compressibility);
  if (compressibility == Compressibility::Incompressible || batch.size() < 256)
    return peer_->sendPacket(plain_id + batch, reliability, compressibility);
  peer_->sendPacket(deflater_ == Deflater::zlib ? of_this_thread<Zlib>().payload_of(batch)
                                                : of_this_thread<Libdeflate>().payload_of(batch),
                    reliability, compressibility);
}

NetworkPeer::DataStatus CompressedNetworkPeer::_receivePacket(std::string& batch,
                                                              const PacketRecvTimepointPtr& time) {
  const DataStatus status = peer_->receivePacket(batch, time);
  if (status != DataStatus::HasData || !enabled_) return status;
  if (batch.starts_with(plain_id)) return batch.erase(0, 1), status;
  const bool whole = batch.starts_with(deflated_id) && of_this_thread<Zlib>().inflate_in_place(batch);
  return whole ? status : DataStatus::BrokenData;
}

void EncryptedNetworkPeer::enable(const host::Key& key) {
  outbound_.emplace(key);
  inbound_.emplace(key);
}

void EncryptedNetworkPeer::sendPacket(const std::string& payload, Reliability reliability,
                                      Compressibility compressibility) {
  if (!outbound_) return peer_->sendPacket(payload, reliability, compressibility);
  peer_->sendPacket(outbound_->encrypt(payload), reliability, compressibility);
}

NetworkPeer::DataStatus EncryptedNetworkPeer::_receivePacket(std::string& payload,
                                                             const PacketRecvTimepointPtr& time) {
  const DataStatus status = peer_->receivePacket(payload, time);
  return status != DataStatus::HasData || !inbound_ || inbound_->decrypt(payload) ? status
                                                                                  : DataStatus::BrokenData;
}

NetworkConnection make_connection(std::shared_ptr<NetworkPeer> transport, TaskGroup* tasks,
                                  Deflater deflater) {
  const auto encrypted = std::make_shared<EncryptedNetworkPeer>(std::move(transport));
  const auto compressed = std::make_shared<CompressedNetworkPeer>(encrypted, deflater);
  const auto batched = std::make_shared<BatchedNetworkPeer>(compressed, tasks);
  return {encrypted, compressed, batched, batched};
}

void enable_compression(const NetworkConnection& connection) {
  static_cast<CompressedNetworkPeer&>(*connection.compressed_peer.lock()).enable();
}

void enable_encryption(const NetworkConnection& connection, const host::Key& key) {
  static_cast<EncryptedNetworkPeer&>(*connection.encrypted_peer.lock()).enable(key);
}

}  // namespace stand_in
