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

// Crypto++ publishes a singleton before its fence, so a second thread could see one that is half made.
void make_singletons() {
  using namespace CryptoPP;
  [[maybe_unused]] static const std::array<const void*, 3> made{
      &Singleton<DL_KeyAgreementAlgorithm_DH<ECPPoint, IncompatibleCofactorMultiplication>>{}.Ref(),
      &Singleton<DL_Algorithm_ECDSA<ECP>>{}.Ref(), &Singleton<DL_SignatureMessageEncodingMethod_DSA>{}.Ref()};
}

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

/// The uncompressed point in a stranger's key. Every P-384 key has the same DER up to there, so those bytes
/// never reach an ASN.1 parser.
ByteView point_in(ByteView public_key) {
  constexpr std::array<std::uint8_t, 24> prefix{0x30, 0x76, 0x30, 0x10, 0x06, 0x07, 0x2a, 0x86,
                                                0x48, 0xce, 0x3d, 0x02, 0x01, 0x06, 0x05, 0x2b,
                                                0x81, 0x04, 0x00, 0x22, 0x03, 0x62, 0x00, 0x04};
  if (public_key.size() != 120 || !std::equal(prefix.begin(), prefix.end(), public_key.begin()))
    throw std::invalid_argument{"the peer's public key is not a P-384 SubjectPublicKeyInfo of 120 bytes"};
  return public_key.subspan(prefix.size() - 1);
}

[[noreturn]] void refuse_point() {
  throw std::invalid_argument{"the peer's public key is not a point on P-384"};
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
  make_singletons();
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
  CryptoPP::SecByteBlock secret{domain.AgreedValueLength()};
  if (!domain.Agree(secret.data(), scalar_.data(), point_in(peer_public_key).data(), true)) refuse_point();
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

bool KeyPair::verify(ByteView public_key, ByteView message, ByteView signature) {
  make_singletons();
  const CryptoPP::DL_GroupParameters_EC<CryptoPP::ECP> group{CryptoPP::ASN1::secp384r1()};
  const ByteView encoded = point_in(public_key);
  CryptoPP::ECP::Point point;
  if (!group.GetCurve().DecodePoint(point, encoded.data(), encoded.size()) ||
      !group.GetCurve().VerifyPoint(point))
    refuse_point();
  Ecdsa::Verifier verifier;
  verifier.AccessKey().Initialize(group, point);
  return signature.size() == verifier.SignatureLength() &&
         verifier.VerifyMessage(message.data(), message.size(), signature.data(), signature.size());
}

Bytes random_bytes(std::size_t count) {
  Bytes bytes(count);
  CryptoPP::OS_GenerateRandomBlock(false, bytes.data(), bytes.size());
  return bytes;
}

}  // namespace tickferry
