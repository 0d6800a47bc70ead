// Minecraft Bedrock over RakNet.
#include <cryptopp/misc.h>
#include <cryptopp/modes.h>
#include <cryptopp/sha.h>

#include <algorithm>
#include <array>
#include <type_traits>

#include "formats/aes.hpp"
#include "formats/diagnosis.hpp"
#include "formats/stream_framing.hpp"

namespace tickferry::detail {
namespace {

struct Ctr : CryptoPP::CTR_Mode<AES>::Encryption {
  void add_to(Footprint& footprint) const noexcept {
    m_object.add_to(footprint);
    footprint.add(m_counterArray.data(), m_counterArray.size());
    footprint.add(m_buffer.data(), m_buffer.size());
  }
};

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
    if (encrypted.size() < checksum_size) refuse_frame();
    const std::size_t size = encrypted.size() - checksum_size;
    std::uint8_t* payload = out.extend(encrypted.size());
    mode_.ProcessData(payload, encrypted.data(), encrypted.size());
    if (!CryptoPP::VerifyBufsEqual(checksum_of({payload, size}).data(), payload + size, checksum_size))
      refuse_frame();
    out.set_size(out.size() - checksum_size);
  }

  [[nodiscard]] Checksum checksum_of(ByteView payload) const {
    std::array<std::uint8_t, sizeof counter_> counter{};
    CryptoPP::PutWord(false, CryptoPP::LITTLE_ENDIAN_ORDER, counter.data(), counter_);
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
};

template <bool Encrypts>
std::unique_ptr<CipherStream> make_bedrock_stream(Cipher cipher, const Key& key) {
  using Cfb =
      std::conditional_t<Encrypts, CryptoPP::CFB_Mode<AES>::Encryption, CryptoPP::CFB_Mode<AES>::Decryption>;
  if (cipher == Cipher::bedrock_ctr) return std::make_unique<BedrockStream<Ctr, Encrypts>>(cipher, key);
  return std::make_unique<BedrockStream<Cfb, Encrypts>>(cipher, key);
}

class BedrockFraming final : public StreamFraming {
 public:
  explicit BedrockFraming(CodecState& state) : StreamFraming{state, bedrock_header} {}

  void enable_encryption(Cipher cipher, const Key& key, Direction direction) override {
    if (cipher == Cipher::none) return;
    keys_.claim(direction);
    if (direction != Direction::inbound) encrypt_with(cipher, make_bedrock_stream<true>(cipher, key));
    if (direction != Direction::outbound) decrypt_with(make_bedrock_stream<false>(cipher, key));
  }
};

constexpr std::array bedrock_compressions{Compression::deflate, Compression::snappy, Compression::none};
constexpr std::array bedrock_ciphers{Cipher::bedrock_ctr, Cipher::bedrock_cfb8};

}  // namespace

extern constinit const WireFormat bedrock_format{
    .name = "bedrock",
    .make_framing = [](CodecState& state, const HandshakeKey* /*key*/) -> std::unique_ptr<Framing> {
      return std::make_unique<BedrockFraming>(state);
    },
    .typing = Typing::varint_id,
    .compressions = bedrock_compressions,
    .ciphers = bedrock_ciphers,
    .diagnose = &diagnose_payload};

}  // namespace tickferry::detail
