#include "tickferry/detail/noise.hpp"

#include <cryptopp/donna.h>
#include <cryptopp/hkdf.h>
#include <cryptopp/misc.h>
#include <cryptopp/osrng.h>
#include <cryptopp/sha.h>

#include <algorithm>

#include "formats/aes.hpp"
#include "tickferry/detail/handshake.hpp"

namespace tickferry::detail {
namespace {

/// The framework's HKDF is RFC 5869's, with the chaining key as the salt and no info.
void derive_two(const Key& chaining_key, ByteView secret, Key& first, Key& second) {
  CryptoPP::FixedSizeSecBlock<std::uint8_t, 2 * sizeof(Key)> both;
  CryptoPP::HKDF<CryptoPP::SHA256>{}.DeriveKey(both.data(), both.size(), secret.data(), secret.size(),
                                               chaining_key.data(), chaining_key.size(), nullptr, 0);
  std::copy_n(both.data(), first.size(), first.begin());
  std::copy_n(both.data() + first.size(), second.size(), second.begin());
}

}  // namespace

Key new_private_key() {
  Key key;
  CryptoPP::OS_GenerateRandomBlock(false, key.data(), key.size());
  return key;
}

Key public_key_of(const Key& private_key) {
  Key key;
  CryptoPP::Donna::curve25519_mult(key.data(), private_key.data());
  return key;
}

Key private_key_of_signer(const Key& signing_key) {
  Key key;
  CryptoPP::SHA512{}.CalculateTruncatedDigest(key.data(), key.size(), signing_key.data(), signing_key.size());
  return key;
}

NoiseNK::NoiseNK(ByteView prologue, const Key& server_public, const Key* server_private) {
  constexpr std::string_view name = "Noise_NK_25519_AESGCM_SHA256";
  std::copy(name.begin(), name.end(), hash_.begin());
  chaining_key_ = hash_;
  mix_hash(prologue);
  mix_hash(server_public);
  if (server_private != nullptr) {
    own_private_ = *server_private;
  } else {
    peer_public_ = server_public;
  }
}

NoiseNK::~NoiseNK() {
  for (Key* secret : {&chaining_key_, &cipher_key_, &own_private_}) wipe(*secret);
}

std::optional<Bytes> NoiseNK::write(const Key& ephemeral, ByteView payload) {
  own_private_ = ephemeral;
  const Key announced = public_key_of(ephemeral);
  mix_hash(announced);
  if (!mix_key()) return std::nullopt;
  Bytes message(overhead + payload.size());
  std::copy(announced.begin(), announced.end(), message.begin());
  Sealer{cipher_key_}.seal({}, hash_, payload, &message[sizeof(Key)]);
  mix_hash(ByteView{message}.subspan(sizeof(Key)));
  return message;
}

std::optional<Bytes> NoiseNK::read(ByteView message) {
  if (message.size() < overhead) return std::nullopt;
  std::copy_n(message.begin(), peer_public_.size(), peer_public_.begin());
  mix_hash(peer_public_);
  const ByteView sealed = message.subspan(sizeof(Key));
  Bytes payload(sealed.size());
  if (!mix_key() || !Opener{cipher_key_}.open({}, hash_, sealed, payload.data())) return std::nullopt;
  mix_hash(sealed);
  payload.resize(sealed.size() - tag_size);
  return payload;
}

void NoiseNK::split(Key& client_sends, Key& server_sends) const {
  derive_two(chaining_key_, ByteView{hash_}.first(0), client_sends, server_sends);
}

void NoiseNK::mix_hash(ByteView data) {
  CryptoPP::SHA256 sha;
  sha.Update(hash_.data(), hash_.size());
  sha.Update(data.data(), data.size());
  sha.Final(hash_.data());
}

bool NoiseNK::mix_key() {
  Key secret;
  CryptoPP::Donna::curve25519_mult(secret.data(), own_private_.data(), peer_public_.data());
  const bool is_secret = !CryptoPP::VerifyBufsEqual(secret.data(), Key{}.data(), secret.size());
  derive_two(chaining_key_, secret, chaining_key_, cipher_key_);
  wipe(secret);
  return is_secret;
}

void wipe(Key& key) noexcept { CryptoPP::SecureWipeArray(key.data(), key.size()); }

}  // namespace tickferry::detail
