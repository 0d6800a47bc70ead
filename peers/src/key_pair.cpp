#include "tickferry/key_pair.hpp"

#include <cryptopp/eccrypto.h>
#include <cryptopp/filters.h>
#include <cryptopp/misc.h>
#include <cryptopp/oids.h>
#include <cryptopp/osrng.h>
#include <cryptopp/sha.h>

#include <algorithm>
#include <stdexcept>

namespace tickferry {
namespace {

using Ecdsa = CryptoPP::ECDSA<CryptoPP::ECP, CryptoPP::SHA384>;

// Crypto++'s curve objects keep scratch state, so each call makes its own and none is shared by threads.
Ecdsa::PrivateKey private_key(ByteView scalar) {
  Ecdsa::PrivateKey key;
  key.Initialize(CryptoPP::ASN1::secp384r1(), CryptoPP::Integer{scalar.data(), scalar.size()});
  return key;
}

Bytes encode(Ecdsa::PublicKey& key) {
  Bytes der;
  CryptoPP::VectorSink sink{der};
  key.AccessGroupParameters().SetEncodeAsOID(true);
  key.DEREncode(sink);
  return der;
}

}  // namespace

KeyPair KeyPair::generate() {
  CryptoPP::AutoSeededRandomPool random;
  Ecdsa::PrivateKey key;
  key.Initialize(random, CryptoPP::ASN1::secp384r1());
  CryptoPP::SecByteBlock scalar{sizeof scalar_};
  key.GetPrivateExponent().Encode(scalar.data(), scalar.size());
  return from_scalar({scalar.data(), scalar.size()});
}

KeyPair KeyPair::from_scalar(ByteView scalar) {
  KeyPair pair;
  if (scalar.size() != pair.scalar_.size()) throw std::invalid_argument{"a P-384 scalar has 48 bytes"};
  const Ecdsa::PrivateKey key = private_key(scalar);
  const CryptoPP::Integer& exponent = key.GetPrivateExponent();
  if (exponent.IsZero() || exponent >= key.GetGroupParameters().GetSubgroupOrder()) {
    throw std::invalid_argument{"the scalar is zero, or not below the order of P-384"};
  }
  Ecdsa::PublicKey public_key;
  public_key.Initialize(CryptoPP::ASN1::secp384r1(), key.GetGroupParameters().ExponentiateBase(exponent));
  std::copy(scalar.begin(), scalar.end(), pair.scalar_.begin());
  pair.public_key_ = encode(public_key);
  return pair;
}

KeyPair::~KeyPair() { CryptoPP::SecureWipeArray(scalar_.data(), scalar_.size()); }

Key KeyPair::agree(ByteView peer_public_key, ByteView salt) const {
  const CryptoPP::ECDH<CryptoPP::ECP>::Domain domain{CryptoPP::ASN1::secp384r1()};
  // Every P-384 key has the same DER up to its point, so a stranger's bytes never reach an ASN.1 parser.
  const std::size_t prefix = public_key_.size() - domain.PublicKeyLength();
  if (peer_public_key.size() != public_key_.size() ||
      !std::equal(public_key_.data(), public_key_.data() + prefix + 1, peer_public_key.begin())) {
    throw std::invalid_argument{"the peer's public key is not a P-384 SubjectPublicKeyInfo of 120 bytes"};
  }
  CryptoPP::SecByteBlock secret{domain.AgreedValueLength()};
  if (!domain.Agree(secret.data(), scalar_.data(), peer_public_key.data() + prefix, true)) {
    throw std::invalid_argument{"the peer's public key is not a point on P-384"};
  }
  Key key;
  CryptoPP::SHA256 hash;
  hash.Update(salt.data(), salt.size());
  hash.Update(secret.data(), secret.size());
  hash.Final(key.data());
  return key;
}

Bytes KeyPair::sign(ByteView message) const {
  CryptoPP::AutoSeededRandomPool random;
  const Ecdsa::Signer signer{private_key(scalar_)};
  Bytes signature(signer.SignatureLength());
  signer.SignMessage(random, message.data(), message.size(), signature.data());
  return signature;
}

Bytes random_bytes(std::size_t count) {
  Bytes bytes(count);
  CryptoPP::OS_GenerateRandomBlock(false, bytes.data(), bytes.size());
  return bytes;
}

}  // namespace tickferry
