#include "hex.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <stdexcept>

#include "tickferry/detail/utf8.hpp"

namespace tickferry::cli {
namespace {

/// Web pages turn spaces into no-break spaces, and joined files have byte order marks in the middle.
std::size_t space_size(std::string_view text) {
  using namespace std::string_view_literals;
  for (const std::string_view space : {" "sv, "\t"sv, "\u00a0"sv, detail::byte_order_mark}) {
    if (text.starts_with(space)) return space.size();
  }
  return 0;
}

std::string describe(char character) {
  if (character > ' ' && character <= '~') return std::string{'\'', character, '\''};
  return fmt::format("the byte {:#04x}", static_cast<unsigned char>(character));
}

Bytes take_word(std::string_view line, std::size_t& at) {
  const std::size_t column = at + 1;
  if (line.substr(at, 2) == "0x" || line.substr(at, 2) == "0X") at += 2;
  const std::size_t start = at;
  at = std::min(line.find_first_not_of("0123456789abcdefABCDEF", at), line.size());
  if (at < line.size() && space_size(line.substr(at)) == 0) {
    throw std::invalid_argument{
        fmt::format("{} in column {} is not a hex digit", describe(line[at]), at + 1)};
  }
  if (at == start || (at - start) % 2 != 0) {
    throw std::invalid_argument{fmt::format("the hex in column {} has {}", column,
                                            at == start ? "no digits" : "an odd number of digits")};
  }
  Bytes word((at - start) / 2);
  const char* pair = &line[start];
  for (std::uint8_t& byte : word) pair = std::from_chars(pair, pair + 2, byte, 16).ptr;
  return word;
}

}  // namespace

std::vector<Bytes> parse_hex_words(std::string_view line) {
  std::vector<Bytes> words;
  for (std::size_t at = 0; at < line.size();) {
    const std::size_t space = space_size(line.substr(at));
    at += space;
    if (space == 0) words.push_back(take_word(line, at));
  }
  return words;
}

Bytes join(const std::vector<Bytes>& words) {
  Bytes joined;
  for (const Bytes& word : words) joined.insert(joined.end(), word.begin(), word.end());
  return joined;
}

void append_hex(std::string& text, ByteView bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  for (const std::uint8_t byte : bytes) {
    text += digits[byte >> 4U];
    text += digits[byte & 0xfU];
  }
}

std::optional<std::vector<Bytes>> HexReader::next() {
  for (std::string line; file_.next_line(line);) {
    try {
      auto words = parse_hex_words(line);
      if (words.empty()) continue;
      had_words_ = true;
      return words;
    } catch (const std::invalid_argument& error) {
      throw std::runtime_error{where() + ": " + error.what()};
    }
  }
  if (!had_words_) std::fprintf(stderr, "tickferry: note: %s is empty\n", file_.name().c_str());
  return std::nullopt;
}

}  // namespace tickferry::cli
