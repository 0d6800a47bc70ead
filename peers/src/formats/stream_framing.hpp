#pragma once
#include <memory>

#include "tickferry/detail/codec.hpp"
#include "tickferry/detail/handshake.hpp"

namespace tickferry::detail {

inline constexpr std::uint8_t bedrock_header = 0xfe;
inline constexpr std::uint8_t native_header = 0x01;  // the format's version

/// One direction of a connection. Every frame must pass through once, in order.
class CipherStream {
 public:
  virtual ~CipherStream() = default;
  /// Encrypts or decrypts, and appends to `out`. Decrypting throws Fault.
  virtual void process(ByteView in, Buffer& out) = 0;
  virtual void add_to(Footprint& footprint) const noexcept = 0;

 protected:
  [[noreturn]] void refuse_frame() const;

  std::uint64_t counter_ = 0;
};

/// Frames that are a header byte, which stays clear, and a payload that may be under a stream cipher.
class StreamFraming : public Framing {
 public:
  StreamFraming(CodecState& state, std::uint8_t header) : state_{state}, header_{header} {}

  void send(ByteView payload, SendOptions options) override;
  std::optional<ByteView> receive() override;
  void add_footprint(Direction direction, Footprint& footprint) const noexcept override;

 protected:
  void encrypt_with(Cipher cipher, std::unique_ptr<CipherStream> stream);
  void decrypt_with(std::unique_ptr<CipherStream> stream) { decryptor_ = std::move(stream); }
  ByteView payload_of(ByteView frame);

  CodecState& state_;
  KeyedDirections keys_;

 private:
  std::unique_ptr<CipherStream> encryptor_;
  std::unique_ptr<CipherStream> decryptor_;
  const std::uint8_t header_;
};

}  // namespace tickferry::detail
