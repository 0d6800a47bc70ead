#include "codec_arguments.hpp"

#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "hex.hpp"
#include "tickferry/detail/codec.hpp"
#include "whole_number.hpp"

namespace tickferry::cli {
namespace {

constexpr std::array formats{Format::bedrock, Format::nethernet, Format::native};
constexpr std::array compressions{Compression::off, Compression::none, Compression::deflate,
                                  Compression::snappy, Compression::lz4};
constexpr std::array ciphers{Cipher::none,    Cipher::bedrock_ctr,      Cipher::bedrock_cfb8,
                             Cipher::aes_gcm, Cipher::aes_gcm_datagram, Cipher::aes_gcm_salted};

template <class Values>
CLI::IsMember one_of(const Values& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const auto value : values) names.emplace_back(to_string(value));
  return CLI::IsMember{names};
}

/// `name` has passed one_of().
template <class Values>
auto named(const Values& values, const std::string& name) {
  return *std::find_if(values.begin(), values.end(), [&](auto value) { return to_string(value) == name; });
}

Key parse_key(const std::string& hex, Cipher cipher) {
  Key key{};
  if (cipher == Cipher::none) {
    if (hex.empty()) return key;
  } else if (hex.empty()) {
    throw CLI::ValidationError{"--key", "the cipher " + std::string{to_string(cipher)} + " needs a key"};
  }
  try {
    const Bytes bytes = join(parse_hex_words(hex.substr(0, hex.find_last_not_of("\r\n") + 1)));
    if (bytes.size() != key.size()) {
      throw std::invalid_argument{fmt::format("a key has 64 hex digits, not {}", bytes.size() * 2)};
    }
    std::copy(bytes.begin(), bytes.end(), key.begin());
    return key;
  } catch (const std::invalid_argument& error) {
    throw CLI::ValidationError{"--key", error.what()};
  }
}

}  // namespace

void CodecArguments::add_to(CLI::App& command, const std::string& file_help) {
  command.add_option("--compression", compression, "off: frames have no id byte; none: they are sent plain")
      ->required()
      ->check(one_of(compressions));
  command.add_option("--cipher", cipher, "Needed unless the format is nethernet")->check(one_of(ciphers));
  command.add_option("--key", key, "64 hex digits; needed unless the cipher is none");
  command.add_flag("--no-id-byte", no_id_byte, "Bedrock before protocol 649: every frame is compressed");
  command.add_option("--format", format, "By default native for the aes-gcm ciphers, and else bedrock")
      ->check(one_of(formats));
  command
      .add_option("--piece-size", piece_size,
                  "For nethernet: the most bytes of a frame in one message; 0: whole frames with no counter")
      ->capture_default_str()
      ->transform(whole_number(0, UINT32_MAX));
  command.add_option("--from", from, "Who sends the frames; a native key differs by direction")
      ->capture_default_str()
      ->check(CLI::IsMember{std::vector<std::string>{"server", "client"}});
  command.add_option("FILE", file, file_help + "; - is standard input")->required();
}

std::unique_ptr<Chain> CodecArguments::make_chain(Transport& transport, Direction direction) const {
  const bool is_server = (from == "server") == (direction == Direction::outbound);
  const Cipher chosen = cipher.empty() ? Cipher::none : named(ciphers, cipher);
  const Format implied = supports(Format::bedrock, chosen) ? Format::bedrock : Format::native;
  const Format wire = format.empty() ? implied : named(formats, format);
  auto chain =
      std::make_unique<Chain>(transport, ChainOptions{.format = wire,
                                                      .side = is_server ? Side::server : Side::client,
                                                      .max_packets = SIZE_MAX,
                                                      .piece_size = piece_size});
  if (cipher.empty() && wire != Format::nethernet) throw CLI::RequiredError{"--cipher"};
  try {
    chain->enable_compression({.algorithm = named(compressions, compression),
                               .threshold = threshold,
                               .id_byte = !no_id_byte,
                               .plain_if_larger = plain_if_larger},
                              direction);
    detail::check_supported(detail::wire_format(wire), chosen);  // before a key is asked for
    chain->enable_encryption(chosen, parse_key(key, chosen), direction);
  } catch (const std::invalid_argument& error) {
    throw CLI::ValidationError{"--format " + std::string{to_string(wire)}, error.what()};
  }
  return chain;
}

}  // namespace tickferry::cli
