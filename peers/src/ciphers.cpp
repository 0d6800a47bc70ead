#include "ciphers.hpp"

#include <cryptopp/aes.h>
#include <cryptopp/gcm.h>
#include <cryptopp/hkdf.h>
#include <cryptopp/misc.h>
#include <cryptopp/modes.h>
#include <cryptopp/sha.h>

#include <algorithm>
#include <array>
#include <string>
#include <type_traits>

#include "tickferry/detail/chain_control.hpp"
#include "tickferry/fault.hpp"

namespace tickferry::detail {
namespace {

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

struct Ctr : CryptoPP::CTR_Mode<AES>::Encryption {
  void add_to(Footprint& footprint) const noexcept {
    m_object.add_to(footprint);
    footprint.add(m_counterArray.data(), m_counterArray.size());
    footprint.add(m_buffer.data(), m_buffer.size());
  }
};

void put_little_endian(std::uint8_t* out, std::uint64_t value) {
  CryptoPP::PutWord(false, CryptoPP::LITTLE_ENDIAN_ORDER, out, value);
}

[[noreturn]] void refuse(std::uint64_t frame) {
  throw Fault{Cause::bad_checksum, "decrypt: encrypted frame " + std::to_string(frame + 1) +
                                       " is damaged, out of order, or under another key"};
}

template <class Mode, bool Encrypts>
class BedrockStream final : public CipherStream {
 public:
  BedrockStream(Cipher cipher, const Key& key) : key_{key} {
    std::array<std::uint8_t, AES::BLOCKSIZE> iv{};
    if (cipher == Cipher::bedrock_ctr) {
      std::copy_n(key.begin(), 12, iv.begin());
      iv.back() = 2;
      mode_.SetKeyWithIV(key.data(), key.size(), iv.data());
    } else {
      std::copy_n(key.begin(), iv.size(), iv.begin());
      const CryptoPP::ConstByteArrayParameter start{std::as_const(iv).data(), iv.size()};
      mode_.SetKey(key.data(), key.size(),
                   CryptoPP::MakeParameters(CryptoPP::Name::IV(), start)(CryptoPP::Name::FeedbackSize(), 1));
    }
  }
  ~BedrockStream() override { wipe(key_); }

  void process(ByteView in, Buffer& out) override {
    if constexpr (Encrypts) {
      encrypt(in, out);
    } else {
      decrypt(in, out);
    }
    ++counter_;
  }

  void add_to(Footprint& footprint) const noexcept override {
    footprint.add(this, sizeof *this);
    if constexpr (std::is_same_v<Mode, Ctr>) mode_.add_to(footprint);
  }

 private:
  static constexpr std::size_t checksum_size = 8;
  using Checksum = std::array<std::uint8_t, checksum_size>;

  void encrypt(ByteView payload, Buffer& out) {
    const Checksum checksum = checksum_of(payload);
    std::uint8_t* encrypted = out.extend(payload.size() + checksum_size);
    mode_.ProcessData(encrypted, payload.data(), payload.size());
    mode_.ProcessData(encrypted + payload.size(), checksum.data(), checksum.size());
  }

  void decrypt(ByteView encrypted, Buffer& out) {
    if (encrypted.size() < checksum_size) refuse(counter_);
    const std::size_t size = encrypted.size() - checksum_size;
    std::uint8_t* payload = out.extend(encrypted.size());
    mode_.ProcessData(payload, encrypted.data(), encrypted.size());
    if (!CryptoPP::VerifyBufsEqual(checksum_of({payload, size}).data(), payload + size, checksum_size))
      refuse(counter_);
    out.set_size(out.size() - checksum_size);
  }

  [[nodiscard]] Checksum checksum_of(ByteView payload) const {
    std::array<std::uint8_t, sizeof counter_> counter{};
    put_little_endian(counter.data(), counter_);
    CryptoPP::SHA256 hash;
    hash.Update(counter.data(), counter.size());
    hash.Update(payload.data(), payload.size());
    hash.Update(key_.data(), key_.size());
    Checksum checksum{};
    hash.TruncatedFinal(checksum.data(), checksum.size());
    return checksum;
  }

  Mode mode_;
  Key key_;
  std::uint64_t counter_ = 0;
};

/// docs/wire-formats.md specifies it.
template <bool Encrypts>
class NativeStream final : public CipherStream {
 public:
  NativeStream(const Key& key, Side sender) {
    const ByteView label =
        bytes_of(sender == Side::server ? "tickferry native 1 server" : "tickferry native 1 client");
    Key derived;
    CryptoPP::HKDF<CryptoPP::SHA256>{}.DeriveKey(derived.data(), derived.size(), key.data(), key.size(),
                                                 nullptr, 0, label.data(), label.size());
    const Nonce first{};
    gcm_.SetKeyWithIV(derived.data(), derived.size(), first.data(), first.size());
    wipe(derived);
  }

  void process(ByteView in, Buffer& out) override {
    Nonce nonce{};
    put_little_endian(nonce.data(), counter_);
    if constexpr (Encrypts) {
      std::uint8_t* encrypted = out.extend(in.size() + tag_size);
      gcm_.EncryptAndAuthenticate(encrypted, encrypted + in.size(), tag_size, nonce.data(), nonce_size,
                                  &native_header, 1, in.data(), in.size());
    } else {
      if (in.size() < tag_size) refuse(counter_);
      const std::size_t size = in.size() - tag_size;
      if (!gcm_.DecryptAndVerify(out.extend(size), in.data() + size, tag_size, nonce.data(), nonce_size,
                                 &native_header, 1, in.data(), size)) {
        refuse(counter_);
      }
    }
    ++counter_;
  }

  void add_to(Footprint& footprint) const noexcept override { footprint.add(this, sizeof *this); }

 private:
  static constexpr std::size_t tag_size = 16;
  static constexpr int nonce_size = 12;
  using Nonce = std::array<std::uint8_t, nonce_size>;

  std::conditional_t<Encrypts, CryptoPP::GCM<AES>::Encryption, CryptoPP::GCM<AES>::Decryption> gcm_;
  std::uint64_t counter_ = 0;
};

template <bool Encrypts>
std::unique_ptr<CipherStream> make_stream(Cipher cipher, const Key& key, Side sender) {
  using Cfb =
      std::conditional_t<Encrypts, CryptoPP::CFB_Mode<AES>::Encryption, CryptoPP::CFB_Mode<AES>::Decryption>;
  if (cipher == Cipher::bedrock_ctr) return std::make_unique<BedrockStream<Ctr, Encrypts>>(cipher, key);
  if (cipher == Cipher::bedrock_cfb8) return std::make_unique<BedrockStream<Cfb, Encrypts>>(cipher, key);
  return std::make_unique<NativeStream<Encrypts>>(key, sender);
}

}  // namespace

std::unique_ptr<CipherStream> make_encryptor(Cipher cipher, const Key& key, Side sender) {
  return make_stream<true>(cipher, key, sender);
}

std::unique_ptr<CipherStream> make_decryptor(Cipher cipher, const Key& key, Side sender) {
  return make_stream<false>(cipher, key, sender);
}

void wipe(Key& key) noexcept { CryptoPP::SecureWipeArray(key.data(), key.size()); }

}  // namespace tickferry::detail
