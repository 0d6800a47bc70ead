#include "tickferry/codec_options.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/compressors.hpp"

namespace tickferry {
namespace {

/// A number that is no format has nothing.
const detail::WireFormat& described(Format format) noexcept {
  static constexpr detail::WireFormat unknown{.name = "unknown", .make_framing = nullptr};
  const auto index = static_cast<std::size_t>(format);
  return index < detail::wire_formats().size() ? *detail::wire_formats()[index] : unknown;
}

// Every format has `off` and `none`, which are the first of their enums.
template <class Choice>
bool has(std::span<const Choice> choices, Choice choice) noexcept {
  return choice == Choice{} || std::find(choices.begin(), choices.end(), choice) != choices.end();
}

template <class Choice>
Choice default_of(std::span<const Choice> choices) noexcept {
  return choices.empty() ? Choice{} : choices.front();
}

[[noreturn]] void refuse_choice(const detail::WireFormat& format, const char* what, std::string_view which) {
  throw std::invalid_argument{"the " + std::string{format.name} + " format " + what + std::string{which}};
}

}  // namespace

CompressionOptions::operator CompressionChange() const noexcept {
  return {algorithm.is_set() ? std::optional<Compression>{algorithm} : std::nullopt, threshold, level,
          id_byte, plain_if_larger};
}

CompressionOptions CompressionChange::applied_to(const CompressionOptions& before) const noexcept {
  return {algorithm.value_or(before.algorithm), threshold.value_or(before.threshold),
          level.value_or(before.level), id_byte.value_or(before.id_byte),
          plain_if_larger.value_or(before.plain_if_larger)};
}

CompressionOptions CodecOptions::compression_options() const noexcept {
  return {compression.value_or(default_of(described(format).compressions)), threshold, level, id_byte};
}

Cipher CodecOptions::effective_cipher() const noexcept {
  return cipher.value_or(default_of(described(format).ciphers));
}

std::string_view to_string(Format format) noexcept { return described(format).name; }

std::string_view to_string(Compression compression) noexcept {
  switch (compression) {
    case Compression::off: return "off";
    case Compression::none: return "none";
    case Compression::deflate: return "deflate";
    case Compression::snappy: return "snappy";
    case Compression::lz4: return "lz4";
  }
  return "unknown";
}

std::string_view to_string(Cipher cipher) noexcept {
  switch (cipher) {
    case Cipher::none: return "none";
    case Cipher::bedrock_ctr: return "bedrock-ctr";
    case Cipher::bedrock_cfb8: return "bedrock-cfb8";
    case Cipher::aes_gcm: return "aes-gcm";
    case Cipher::aes_gcm_datagram: return "aes-gcm-datagram";
    case Cipher::aes_gcm_salted: return "aes-gcm-salted";
  }
  return "unknown";
}

bool supports(Format format, Compression compression) noexcept {
  return has(described(format).compressions, compression);
}

bool supports(Format format, Cipher cipher) noexcept { return has(described(format).ciphers, cipher); }

void detail::check_supported(const WireFormat& format, const CompressionOptions& options) {
  if (!has<Compression>(format.compressions, options.algorithm))
    refuse_choice(format, "has no compression ", to_string(options.algorithm));
  if (!options.id_byte && format.always_has_id_byte) refuse_choice(format, "always has an id byte", {});
  if (options.level < 1 || options.level > max_deflate_level)
    throw std::invalid_argument{"a compression level is 1 to 12"};
}

void detail::check_supported(const WireFormat& format, Cipher cipher) {
  if (has(format.ciphers, cipher)) return;
  if (format.ciphers.empty()) refuse_key(format);
  refuse_choice(format, "has no cipher ", to_string(cipher));
}

void detail::refuse_key(const WireFormat& format) {
  refuse_choice(format, "has no cipher: ", format.why_no_cipher);
}

}  // namespace tickferry
