#include "net/webrtc/stun.hpp"

#include <cryptopp/crc.h>
#include <cryptopp/hmac.h>
#include <cryptopp/misc.h>
#include <cryptopp/sha.h>

#include <array>
#include <utility>

#include "net/webrtc/big_endian.hpp"

namespace tickferry::detail::webrtc {
namespace {

constexpr std::size_t stun_header = 20;
constexpr std::uint32_t magic_cookie = 0x2112a442;
constexpr std::uint16_t binding_request = 0x0001;
constexpr std::uint16_t binding_success = 0x0101;

constexpr std::uint16_t username = 0x0006;
constexpr std::uint16_t message_integrity = 0x0008;
constexpr std::uint16_t xor_mapped_address = 0x0020;
constexpr std::uint16_t use_candidate = 0x0025;
constexpr std::uint16_t stun_fingerprint = 0x8028;

using StunSignature = std::array<std::uint8_t, CryptoPP::SHA1::DIGESTSIZE>;

/// It covers a header that says that the message ends with the signature.
StunSignature signature_of(ByteView covered, std::string_view password) {
  const std::size_t length = covered.size() - stun_header + 4 + sizeof(StunSignature);
  const std::array<std::uint8_t, 4> start{covered[0], covered[1], static_cast<std::uint8_t>(length >> 8U),
                                          static_cast<std::uint8_t>(length)};
  CryptoPP::HMAC<CryptoPP::SHA1> mac{bytes_of(password).data(), password.size()};
  mac.Update(start.data(), start.size());
  mac.Update(&covered[start.size()], covered.size() - start.size());
  StunSignature signature{};
  mac.Final(signature.data());
  return signature;
}

}  // namespace

// What follows the signature proves nothing, and is not read.
std::optional<Check> Check::parse(ByteView datagram) noexcept {
  if (datagram.size() < stun_header || big_endian_at<std::uint16_t>(datagram, 0) != binding_request ||
      big_endian_at<std::uint16_t>(datagram, 2) != datagram.size() - stun_header ||
      big_endian_at<std::uint32_t>(datagram, 4) != magic_cookie)
    return std::nullopt;
  Check check{.transaction = datagram.subspan(8, 12)};
  for (std::size_t at = stun_header; at + 4 <= datagram.size();) {
    const auto attribute = big_endian_at<std::uint16_t>(datagram, at);
    const std::size_t size = big_endian_at<std::uint16_t>(datagram, at + 2);
    if (size > datagram.size() - at - 4) return std::nullopt;
    const ByteView value = datagram.subspan(at + 4, size);
    if (attribute == message_integrity) {
      check.covered = datagram.first(at);
      check.signature = value;
      return size == sizeof(StunSignature) && !check.own_name.empty() ? std::optional{check} : std::nullopt;
    }
    if (attribute == username) {
      const std::size_t colon = text_of(value).find(':');
      if (colon == std::string_view::npos) return std::nullopt;
      check.own_name = text_of(value.first(colon));
      check.peer_name = text_of(value.subspan(colon + 1));
    }
    check.nominates = check.nominates || attribute == use_candidate;
    at += 4 + ((size + 3) / 4 * 4);
  }
  return std::nullopt;
}

bool Check::is_signed_with(std::string_view password) const {
  return CryptoPP::VerifyBufsEqual(signature_of(covered, password).data(), signature.data(),
                                   signature.size());
}

Bytes Check::answer(const platform::SocketAddress& caller, std::string_view password) const {
  const ByteView mask = covered.subspan(4);  // the cookie and the transaction
  const ByteView host = caller.host();
  Bytes address{0, static_cast<std::uint8_t>(host.size() == 4 ? 1 : 2)};
  append_big_endian(address, static_cast<std::uint16_t>(caller.port() ^ (magic_cookie >> 16U)));
  for (std::size_t index = 0; index < host.size(); ++index) address.push_back(host[index] ^ mask[index]);
  StunWriter writer{binding_success, transaction};
  writer.add(xor_mapped_address, address);
  return writer.finish(password);
}

StunWriter::StunWriter(std::uint16_t type, ByteView transaction) {
  bytes_.reserve(128);
  append_big_endian(bytes_, type);
  append_big_endian(bytes_, std::uint16_t{0});
  append_big_endian(bytes_, magic_cookie);
  bytes_.insert(bytes_.end(), transaction.begin(), transaction.end());
}

void StunWriter::add(std::uint16_t attribute, ByteView value) {
  append_big_endian(bytes_, attribute);
  append_big_endian(bytes_, static_cast<std::uint16_t>(value.size()));
  bytes_.insert(bytes_.end(), value.begin(), value.end());
  bytes_.resize((bytes_.size() + 3) / 4 * 4);
}

Bytes StunWriter::finish(std::string_view password) {
  add(message_integrity, signature_of(bytes_, password));
  const std::size_t length = bytes_.size() - stun_header + 8;
  CryptoPP::PutWord(false, CryptoPP::BIG_ENDIAN_ORDER, &bytes_[2], static_cast<std::uint16_t>(length));
  std::array<std::uint8_t, 4> crc{};
  CryptoPP::CRC32{}.CalculateDigest(crc.data(), bytes_.data(), bytes_.size());
  Bytes value;
  append_big_endian(
      value,
      CryptoPP::GetWord<std::uint32_t>(false, CryptoPP::LITTLE_ENDIAN_ORDER, crc.data()) ^ 0x5354554eU);
  add(stun_fingerprint, value);
  return std::move(bytes_);
}

}  // namespace tickferry::detail::webrtc
