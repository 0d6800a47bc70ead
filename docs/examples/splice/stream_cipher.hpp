#pragma once
#include <cryptopp/aes.h>
#include <cryptopp/modes.h>
#include <cryptopp/sha.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

namespace host {

using Key = std::array<std::uint8_t, 32>;

/// One direction of Bedrock's cipher, as the stand-in hosts do it.
class StreamCipher {
 public:
  explicit StreamCipher(const Key& key) : key_{key} {
    std::array<CryptoPP::byte, 16> first_block{};
    std::copy_n(key.begin(), 12, first_block.begin());
    first_block.back() = 2;
    cipher_.SetKeyWithIV(key.data(), key.size(), first_block.data());
  }

  std::string encrypt(const std::string& payload) { return apply(payload + checksum(payload)); }

  /// In place. False if the checksum is wrong.
  bool decrypt(std::string& data) {
    if (data.size() <= checksum_size) return false;
    data = apply(data);
    const std::string sum = data.substr(data.size() - checksum_size);
    data.resize(data.size() - checksum_size);
    return sum == checksum(data);
  }

 private:
  static constexpr std::size_t checksum_size = 8;

  static const CryptoPP::byte* in(const std::string& data) {
    return reinterpret_cast<const CryptoPP::byte*>(data.data());
  }
  static CryptoPP::byte* out(std::string& data) { return reinterpret_cast<CryptoPP::byte*>(data.data()); }

  std::string apply(const std::string& data) {
    std::string output(data.size(), '\0');
    cipher_.ProcessData(out(output), in(data), data.size());
    return output;
  }

  std::string checksum(const std::string& payload) {
    std::array<CryptoPP::byte, 8> counter{};
    CryptoPP::PutWord<CryptoPP::word64>(false, CryptoPP::LITTLE_ENDIAN_ORDER, counter.data(), frames_++);
    CryptoPP::SHA256 hash;
    hash.Update(counter.data(), counter.size());
    hash.Update(in(payload), payload.size());
    hash.Update(key_.data(), key_.size());
    std::string sum(checksum_size, '\0');
    hash.TruncatedFinal(out(sum), sum.size());
    return sum;
  }

  Key key_;
  CryptoPP::CTR_Mode<CryptoPP::AES>::Encryption cipher_;
  std::uint64_t frames_ = 0;
};

}  // namespace host
