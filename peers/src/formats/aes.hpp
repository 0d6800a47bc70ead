#pragma once
#include <cryptopp/aes.h>
#include <cryptopp/gcm.h>

#include <array>

#include "tickferry/bytes.hpp"
#include "tickferry/codec_options.hpp"
#include "tickferry/detail/prefetch.hpp"

namespace tickferry::detail {

/// Crypto++ gives each AES key 4 KiB of scratch that only its table-driven code uses. With the processor's
/// AES instructions that would be more than half of an idle connection's memory.
struct AES : CryptoPP::AES {
  struct Encryption : CryptoPP::AES::Encryption {
    void UncheckedSetKey(const CryptoPP::byte* key, unsigned size,
                         const CryptoPP::NameValuePairs& options) override {
      CryptoPP::AES::Encryption::UncheckedSetKey(key, size, options);
      if (AlgorithmProvider() == "AESNI") m_aliasBlock.New(0);
    }
    void add_to(Footprint& footprint) const noexcept { footprint.add(m_key.data(), m_key.SizeInBytes()); }
  };
};

inline constexpr std::size_t tag_size = 16;
using Nonce = std::array<std::uint8_t, 12>;

/// AES-256-GCM, with the tag after the ciphertext.
class Sealer {
 public:
  explicit Sealer(const Key& key) {
    gcm_.SetKeyWithIV(key.data(), key.size(), Nonce{}.data(), sizeof(Nonce));
  }
  /// Writes the size of `plain` and a tag.
  void seal(const Nonce& nonce, ByteView associated, ByteView plain, std::uint8_t* out) {
    gcm_.EncryptAndAuthenticate(out, out + plain.size(), tag_size, nonce.data(), sizeof nonce,
                                associated.data(), associated.size(), plain.data(), plain.size());
  }

 private:
  CryptoPP::GCM<AES>::Encryption gcm_;
};

class Opener {
 public:
  explicit Opener(const Key& key) {
    gcm_.SetKeyWithIV(key.data(), key.size(), Nonce{}.data(), sizeof(Nonce));
  }
  /// Writes less than the size of `sealed`. False if it is not authentic.
  [[nodiscard]] bool open(const Nonce& nonce, ByteView associated, ByteView sealed, std::uint8_t* out) {
    return sealed.size() >= tag_size &&
           gcm_.DecryptAndVerify(out, sealed.last(tag_size).data(), tag_size, nonce.data(), sizeof nonce,
                                 associated.data(), associated.size(), sealed.data(),
                                 sealed.size() - tag_size);
  }

 private:
  CryptoPP::GCM<AES>::Decryption gcm_;
};

}  // namespace tickferry::detail
