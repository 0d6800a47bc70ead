#include "hex.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <stdexcept>
#include <system_error>

#include "tickferry/detail/utf8.hpp"

namespace tickferry::cli {
namespace {

/// Web pages turn spaces into no-break spaces, and joined files have byte order marks in the middle.
std::size_t space_size(std::string_view text) {
  using namespace std::string_view_literals;
  for (const std::string_view space : {" "sv, "\t"sv, "\r"sv, "\n"sv, "\u00a0"sv, detail::byte_order_mark}) {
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

std::FILE* open_input(const std::string& path) {
  std::FILE* const file = path == "-" ? stdin : std::fopen(path.c_str(), "rb");
  if (file == nullptr) throw std::system_error{errno, std::generic_category(), "cannot open " + path};
  return file;
}

void close_input(std::FILE* file) { static_cast<void>(file == stdin || std::fclose(file) == 0); }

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

std::string as_hex(ByteView bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

HexReader::HexReader(const std::string& path)
    : name_{path == "-" ? "standard input" : path},
      file_{open_input(path), close_input},
      text_{[file = file_.get()] { return std::getc(file); }} {}

std::string HexReader::where() const { return fmt::format("{}, line {}", name_, text_.line_number()); }

std::optional<std::vector<Bytes>> HexReader::next() {
  constexpr std::size_t max_line_size = std::size_t{256} << 20U;
  try {
    for (std::string line; !(line = text_.next_line(max_line_size)).empty();) {
      if (line.size() > max_line_size) throw std::invalid_argument{"a line has at most 256 MiB"};
      auto words = parse_hex_words(line);
      if (words.empty()) continue;
      had_words_ = true;
      return words;
    }
  } catch (const std::exception& error) {
    throw std::runtime_error{where() + ": " + error.what()};
  }
  if (std::ferror(file_.get()) != 0)
    throw std::system_error{errno, std::generic_category(), "cannot read " + name_};
  if (!had_words_) std::fprintf(stderr, "tickferry: note: %s is empty\n", name_.c_str());
  return std::nullopt;
}

}  // namespace tickferry::cli
