// What ngtcp2 is given in place of its own: memory, and the calls of a packet's ciphers.
#include <gmock/gmock.h>
#include <ngtcp2/ngtcp2_crypto.h>
#include <openssl/evp.h>

#include <cstring>
#include <memory>
#include <numeric>
#include <set>

#include "net/quic/ngtcp2/heap.hpp"
#include "tickferry/bytes.hpp"

// From ngtcp2's crypto/shared.h.
extern "C" {
int ngtcp2_crypto_cipher_ctx_encrypt_init(ngtcp2_crypto_cipher_ctx* cipher_ctx,
                                          const ngtcp2_crypto_cipher* cipher, const std::uint8_t* key);
void ngtcp2_crypto_cipher_ctx_free(ngtcp2_crypto_cipher_ctx* cipher_ctx);
}

namespace tickferry::test::quic {
namespace {

Bytes counting_from(std::uint8_t first, std::size_t size) {
  Bytes bytes(size);
  std::iota(bytes.begin(), bytes.end(), first);
  return bytes;
}

/// By OpenSSL's usual interface. With a header, the tag follows.
Bytes encrypted_by_evp(const EVP_CIPHER* cipher, const Bytes& key, const Bytes& nonce, const Bytes& header,
                       const Bytes& text) {
  const std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> state{EVP_CIPHER_CTX_new(),
                                                                         EVP_CIPHER_CTX_free};
  Bytes out(text.size() + 16);
  int size = 0;
  EVP_EncryptInit_ex(state.get(), cipher, nullptr, key.data(), nonce.data());
  if (!header.empty())
    EVP_EncryptUpdate(state.get(), nullptr, &size, header.data(), static_cast<int>(header.size()));
  EVP_EncryptUpdate(state.get(), out.data(), &size, text.data(), static_cast<int>(text.size()));
  EVP_EncryptFinal_ex(state.get(), &out[text.size()], &size);
  if (header.empty()) return out.resize(text.size()), out;
  EVP_CIPHER_CTX_ctrl(state.get(), EVP_CTRL_AEAD_GET_TAG, 16, &out[text.size()]);
  return out;
}

TEST(QuicPacketCipher, EachSuiteAgreesWithOpenSslAndRefusesAnyChange) {
  const Bytes key = counting_from(1, 32);
  for (const EVP_CIPHER* cipher : {EVP_aes_128_gcm(), EVP_aes_256_gcm(), EVP_chacha20_poly1305()}) {
    const ngtcp2_crypto_aead aead{const_cast<EVP_CIPHER*>(cipher), 16};
    ngtcp2_crypto_aead_ctx writer{};
    ngtcp2_crypto_aead_ctx reader{};
    ASSERT_EQ(ngtcp2_crypto_aead_ctx_encrypt_init(&writer, &aead, key.data(), 12), 0);
    ASSERT_EQ(ngtcp2_crypto_aead_ctx_decrypt_init(&reader, &aead, key.data(), 12), 0);
    for (const std::size_t size : {0U, 1U, 16U, 1200U, 33U}) {
      const Bytes text = counting_from(7, size);
      Bytes nonce = counting_from(static_cast<std::uint8_t>(size), 12);
      Bytes header = counting_from(9, 11);
      Bytes packet = counting_from(7, size + 16);
      ASSERT_EQ(ngtcp2_crypto_encrypt(packet.data(), &aead, &writer, packet.data(), size, nonce.data(), 12,
                                      header.data(), header.size()),
                0);
      EXPECT_EQ(packet, encrypted_by_evp(cipher, key, nonce, header, text));

      Bytes opened(size + 1);
      const auto opens = [&](std::size_t length) {
        return ngtcp2_crypto_decrypt(opened.data(), &aead, &reader, packet.data(), length, nonce.data(), 12,
                                     header.data(), header.size()) == 0;
      };
      for (std::uint8_t* byte : {&packet.front(), &packet.back(), &header.back(), &nonce.back()}) {
        *byte ^= 1U;
        EXPECT_FALSE(opens(packet.size()));
        *byte ^= 1U;
      }
      EXPECT_FALSE(opens(packet.size() - 1));
      EXPECT_TRUE(opens(packet.size()));
      opened.pop_back();
      EXPECT_EQ(opened, text);
    }
    ngtcp2_crypto_aead_ctx_free(&writer);
    ngtcp2_crypto_aead_ctx_free(&reader);
  }
}

TEST(QuicPacketCipher, EachSuitesMaskIsItsKeyStreamAtTheSample) {
  const Bytes key = counting_from(1, 32);
  for (const EVP_CIPHER* cipher : {EVP_aes_128_ctr(), EVP_aes_256_ctr(), EVP_chacha20()}) {
    const ngtcp2_crypto_cipher kind{const_cast<EVP_CIPHER*>(cipher)};
    ngtcp2_crypto_cipher_ctx masker{};
    ASSERT_EQ(ngtcp2_crypto_cipher_ctx_encrypt_init(&masker, &kind, key.data()), 0);
    for (const Bytes& sample : {counting_from(3, 16), counting_from(200, 16)}) {
      Bytes mask(16);
      ASSERT_EQ(ngtcp2_crypto_hp_mask(mask.data(), &kind, &masker, sample.data()), 0);
      mask.resize(5);
      EXPECT_EQ(mask, encrypted_by_evp(cipher, key, sample, {}, Bytes(5)));
    }
    ngtcp2_crypto_cipher_ctx_free(&masker);
  }
}

TEST(QuicHeap, BlocksStayApartKeepTheirBytesAndAreCounted) {
  detail::quic::Heap heap;
  const ngtcp2_mem& memory = *heap.allocator();
  std::vector<void*> blocks(20);  // more than it has slots
  for (int round = 0; round < 2; ++round) {
    for (std::uint8_t index = 0; void*& block : blocks)
      block = std::memcpy(memory.malloc(120, memory.user_data), counting_from(index++, 120).data(), 120);
    EXPECT_EQ(std::set(blocks.begin(), blocks.end()).size(), blocks.size());
    for (std::uint8_t index = 0; void*& block : blocks) {
      block = memory.realloc(block, 1000, memory.user_data);
      EXPECT_EQ(std::memcmp(block, counting_from(index++, 120).data(), 120), 0);
    }
    EXPECT_EQ(heap.size(), 20'000U);
    for (void* block : blocks) memory.free(block, memory.user_data);
    EXPECT_EQ(heap.size(), 0U);
  }
}

}  // namespace
}  // namespace tickferry::test::quic
