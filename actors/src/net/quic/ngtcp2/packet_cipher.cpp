// These take the place of the same functions in ngtcp2's back end. They call OpenSSL's provider of a cipher
// directly, as provider-cipher(7) describes it, because for a packet the EVP layer above it costs more than
// the cipher.
#include <ngtcp2/ngtcp2_crypto.h>
#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/provider.h>

#include <array>
#include <memory>
#include <new>
#include <string_view>

#include "net/quic/ngtcp2/internals.h"
#include "tickferry/bytes.hpp"

namespace tickferry::detail::quic {
namespace {

constexpr std::size_t tag_size = 16;

/// One key of one direction. One thread at a time.
class PacketCipher {
 public:
  /// Null if OpenSSL has no such cipher, or there is no memory.
  static PacketCipher* make(const char* name, const std::uint8_t* key, bool encrypts) noexcept {
    std::unique_ptr<PacketCipher> made{new (std::nothrow) PacketCipher};
    return made && made->begin(name, key, encrypts) ? made.release() : nullptr;
  }
  PacketCipher(const PacketCipher&) = delete;
  PacketCipher& operator=(const PacketCipher&) = delete;
  ~PacketCipher() {
    if (state_ != nullptr) free_(state_);
    EVP_CIPHER_free(fetched_);
  }

  /// The tag follows the text.
  bool seal(std::uint8_t* out, ByteView text, ByteView nonce, ByteView header) const noexcept {
    std::array tag = naming_tag(out + text.size());
    return run(out, text, nonce, header) && finish() && get_(state_, tag.data()) == 1;
  }
  bool open(std::uint8_t* out, ByteView sealed, ByteView nonce, ByteView header) const noexcept {
    if (sealed.size() < tag_size) return false;
    const std::array tag = naming_tag(const_cast<std::uint8_t*>(sealed.last(tag_size).data()));
    return run(out, sealed.first(sealed.size() - tag_size), nonce, header) && set_(state_, tag.data()) == 1 &&
           finish();
  }
  /// RFC 9001, sections 5.4.3 and 5.4.4. `out` has room for as much as the sample.
  bool mask(std::uint8_t* out, const std::uint8_t* sample) const noexcept {
    static constexpr std::array<std::uint8_t, NGTCP2_HP_MASKLEN> zeros{};
    if (has_blocks_) return update(out, {sample, NGTCP2_HP_SAMPLELEN});
    return init_(state_, nullptr, 0, sample, NGTCP2_HP_SAMPLELEN, nullptr) == 1 && update(out, zeros);
  }

  [[nodiscard]] const void* state() const noexcept { return state_; }

 private:
  PacketCipher() = default;

  static std::array<OSSL_PARAM, 2> naming_tag(std::uint8_t* tag) noexcept {
    return {{OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, tag, tag_size), OSSL_PARAM_END}};
  }

  bool begin(const char* name, const std::uint8_t* key, bool encrypts) noexcept {
    fetched_ = EVP_CIPHER_fetch(nullptr, name, nullptr);
    if (fetched_ == nullptr) return false;
    has_blocks_ = EVP_CIPHER_get_block_size(fetched_) > 1;
    const OSSL_PROVIDER* const provider = EVP_CIPHER_get0_provider(fetched_);
    const std::string_view first_name = EVP_CIPHER_get0_name(fetched_);
    OSSL_FUNC_cipher_newctx_fn* make_state = nullptr;
    int unused = 0;
    const OSSL_ALGORITHM* const all = OSSL_PROVIDER_query_operation(provider, OSSL_OP_CIPHER, &unused);
    for (const OSSL_ALGORITHM* each = all; each != nullptr && each->algorithm_names != nullptr; ++each) {
      const std::string_view names = each->algorithm_names;
      if (names.substr(0, names.find(':')) != first_name) continue;
      make_state = take_calls(each->implementation, encrypts);
      break;
    }
    OSSL_PROVIDER_unquery_operation(provider, OSSL_OP_CIPHER, all);
    if (!make_state || !free_ || !init_ || !update_ || !final_ || !get_ || !set_) return false;
    state_ = make_state(OSSL_PROVIDER_get0_provider_ctx(provider));
    const auto key_size = static_cast<std::size_t>(EVP_CIPHER_get_key_length(fetched_));
    return state_ != nullptr && init_(state_, key, key_size, nullptr, 0, nullptr) == 1;
  }
  OSSL_FUNC_cipher_newctx_fn* take_calls(const OSSL_DISPATCH* call, bool encrypts) noexcept {
    OSSL_FUNC_cipher_newctx_fn* make_state = nullptr;
    for (; call->function_id != 0; ++call) {
      const int id = call->function_id;
      if (id == OSSL_FUNC_CIPHER_NEWCTX) make_state = OSSL_FUNC_cipher_newctx(call);
      if (id == OSSL_FUNC_CIPHER_FREECTX) free_ = OSSL_FUNC_cipher_freectx(call);
      if (id == OSSL_FUNC_CIPHER_ENCRYPT_INIT && encrypts) init_ = OSSL_FUNC_cipher_encrypt_init(call);
      if (id == OSSL_FUNC_CIPHER_DECRYPT_INIT && !encrypts) init_ = OSSL_FUNC_cipher_decrypt_init(call);
      if (id == OSSL_FUNC_CIPHER_UPDATE) update_ = OSSL_FUNC_cipher_update(call);
      if (id == OSSL_FUNC_CIPHER_FINAL) final_ = OSSL_FUNC_cipher_final(call);
      if (id == OSSL_FUNC_CIPHER_GET_CTX_PARAMS) get_ = OSSL_FUNC_cipher_get_ctx_params(call);
      if (id == OSSL_FUNC_CIPHER_SET_CTX_PARAMS) set_ = OSSL_FUNC_cipher_set_ctx_params(call);
    }
    return make_state;
  }

  bool run(std::uint8_t* out, ByteView text, ByteView nonce, ByteView header) const noexcept {
    return init_(state_, nullptr, 0, nonce.data(), nonce.size(), nullptr) == 1 && update(nullptr, header) &&
           update(out, text);
  }
  /// With no `out`, the bytes are only authenticated.
  bool update(std::uint8_t* out, ByteView bytes) const noexcept {
    std::size_t written = 0;
    return bytes.empty() || (update_(state_, out, &written, bytes.size(), bytes.data(), bytes.size()) == 1 &&
                             (out == nullptr || written == bytes.size()));
  }
  [[nodiscard]] bool finish() const noexcept {
    std::uint8_t none = 0;
    std::size_t written = 0;
    return final_(state_, &none, &written, 0) == 1;
  }

  void* state_ = nullptr;
  OSSL_FUNC_cipher_encrypt_init_fn* init_ = nullptr;
  OSSL_FUNC_cipher_update_fn* update_ = nullptr;
  OSSL_FUNC_cipher_final_fn* final_ = nullptr;
  OSSL_FUNC_cipher_get_ctx_params_fn* get_ = nullptr;
  OSSL_FUNC_cipher_set_ctx_params_fn* set_ = nullptr;
  bool has_blocks_ = false;
  OSSL_FUNC_cipher_freectx_fn* free_ = nullptr;
  EVP_CIPHER* fetched_ = nullptr;  // which keeps its provider loaded
};

const PacketCipher& cipher_in(const void* handle) noexcept {
  return *static_cast<const PacketCipher*>(handle);
}

int make_cipher(void*& handle, const void* kind, const std::uint8_t* key, bool encrypts) noexcept {
  const auto* const cipher = static_cast<const EVP_CIPHER*>(kind);
  // The back end names a counter mode for the mask, of which it would use one block.
  const int id = EVP_CIPHER_get_nid(cipher);
  const char* const name = id == NID_aes_128_ctr   ? "AES-128-ECB"
                           : id == NID_aes_256_ctr ? "AES-256-ECB"
                                                   : EVP_CIPHER_get0_name(cipher);
  handle = PacketCipher::make(name, key, encrypts);
  return handle == nullptr ? -1 : 0;
}

}  // namespace

extern "C" {

int ngtcp2_crypto_aead_ctx_encrypt_init(ngtcp2_crypto_aead_ctx* aead_ctx, const ngtcp2_crypto_aead* aead,
                                        const std::uint8_t* key, std::size_t /*noncelen*/) {
  return make_cipher(aead_ctx->native_handle, aead->native_handle, key, true);
}

int ngtcp2_crypto_aead_ctx_decrypt_init(ngtcp2_crypto_aead_ctx* aead_ctx, const ngtcp2_crypto_aead* aead,
                                        const std::uint8_t* key, std::size_t /*noncelen*/) {
  return make_cipher(aead_ctx->native_handle, aead->native_handle, key, false);
}

int ngtcp2_crypto_cipher_ctx_encrypt_init(ngtcp2_crypto_cipher_ctx* cipher_ctx,
                                          const ngtcp2_crypto_cipher* cipher, const std::uint8_t* key) {
  return make_cipher(cipher_ctx->native_handle, cipher->native_handle, key, true);
}

void ngtcp2_crypto_aead_ctx_free(ngtcp2_crypto_aead_ctx* aead_ctx) {
  delete static_cast<PacketCipher*>(aead_ctx->native_handle);
}

void ngtcp2_crypto_cipher_ctx_free(ngtcp2_crypto_cipher_ctx* cipher_ctx) {
  delete static_cast<PacketCipher*>(cipher_ctx->native_handle);
}

int ngtcp2_crypto_encrypt(std::uint8_t* dest, const ngtcp2_crypto_aead* /*aead*/,
                          const ngtcp2_crypto_aead_ctx* aead_ctx, const std::uint8_t* plaintext,
                          std::size_t plaintextlen, const std::uint8_t* nonce, std::size_t noncelen,
                          const std::uint8_t* aad, std::size_t aadlen) {
  const PacketCipher& cipher = cipher_in(aead_ctx->native_handle);
  return cipher.seal(dest, {plaintext, plaintextlen}, {nonce, noncelen}, {aad, aadlen}) ? 0 : -1;
}

int ngtcp2_crypto_decrypt(std::uint8_t* dest, const ngtcp2_crypto_aead* /*aead*/,
                          const ngtcp2_crypto_aead_ctx* aead_ctx, const std::uint8_t* ciphertext,
                          std::size_t ciphertextlen, const std::uint8_t* nonce, std::size_t noncelen,
                          const std::uint8_t* aad, std::size_t aadlen) {
  const PacketCipher& cipher = cipher_in(aead_ctx->native_handle);
  return cipher.open(dest, {ciphertext, ciphertextlen}, {nonce, noncelen}, {aad, aadlen}) ? 0 : -1;
}

int ngtcp2_crypto_hp_mask(std::uint8_t* dest, const ngtcp2_crypto_cipher* /*hp*/,
                          const ngtcp2_crypto_cipher_ctx* hp_ctx, const std::uint8_t* sample) {
  return cipher_in(hp_ctx->native_handle).mask(dest, sample) ? 0 : -1;
}

const void* tickferry_ngtcp2_state_of_cipher(const void* handle) { return cipher_in(handle).state(); }

}  // extern "C"

}  // namespace tickferry::detail::quic
