#include "hex.hpp"

#include <cerrno>
#include <cstdio>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace tickferry::cli {
namespace {

constexpr std::size_t max_line_size = std::size_t{256} << 20U;

int digit_value(char character) {
  if (character >= '0' && character <= '9') return character - '0';
  if (character >= 'a' && character <= 'f') return character - 'a' + 10;
  if (character >= 'A' && character <= 'F') return character - 'A' + 10;
  return -1;
}

/// Web pages turn spaces into no-break spaces, and joined files have byte order marks in the middle.
std::size_t space_size(std::string_view text) {
  for (const std::string_view space : {" ", "\t", "\xc2\xa0", "\xef\xbb\xbf"}) {
    if (text.starts_with(space)) return space.size();
  }
  return 0;
}

std::string describe(char character) {
  if (character > ' ' && character <= '~') return std::string{'\'', character, '\''};
  std::string text = "the byte 0x";
  append_hex(text, bytes_of({&character, 1}));
  return text;
}

Bytes take_word(std::string_view line, std::size_t& at) {
  const std::size_t column = at + 1;
  if (line.substr(at, 2) == "0x" || line.substr(at, 2) == "0X") at += 2;
  const std::size_t start = at;
  while (at < line.size() && digit_value(line[at]) >= 0) ++at;
  if (at < line.size() && space_size(line.substr(at)) == 0) {
    throw std::invalid_argument{describe(line[at]) + " in column " + std::to_string(at + 1) +
                                " is not a hex digit"};
  }
  if (at == start || (at - start) % 2 != 0) {
    throw std::invalid_argument{"the hex in column " + std::to_string(column) + " has " +
                                (at == start ? "no digits" : "an odd number of digits")};
  }
  Bytes word;
  word.reserve((at - start) / 2);
  for (std::size_t pair = start; pair < at; pair += 2) {
    word.push_back(static_cast<std::uint8_t>(digit_value(line[pair]) * 16 + digit_value(line[pair + 1])));
  }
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

HexReader::HexReader(const std::string& path)
    : name_{path == "-" ? "standard input" : path},
      file_{path == "-" ? stdin : std::fopen(path.c_str(), "rb")} {
  if (file_ == nullptr) throw std::system_error{errno, std::generic_category(), "cannot open " + path};
}

HexReader::~HexReader() {
  if (file_ != stdin) std::fclose(file_);
}

std::optional<std::vector<Bytes>> HexReader::next() {
  for (std::string line; next_line(line);) {
    try {
      auto words = parse_hex_words(line);
      if (words.empty()) continue;
      had_words_ = true;
      return words;
    } catch (const std::invalid_argument& error) {
      throw std::runtime_error{where() + ": " + error.what()};
    }
  }
  if (!had_words_) std::fprintf(stderr, "tickferry: note: %s is empty\n", name_.c_str());
  return std::nullopt;
}

std::string HexReader::where() const { return name_ + ", line " + std::to_string(line_number_); }

int HexReader::next_character() {
  const int first = std::getc(file_);
  if (encoding_ == Encoding::unknown) {
    encoding_ = Encoding::utf8;
    if (first != 0xff && first != 0xfe) return first;
    if (std::getc(file_) != (first ^ 1)) return first;  // no hex digit either, so the line is refused
    encoding_ = first == 0xff ? Encoding::utf16_little : Encoding::utf16_big;
    return next_character();
  }
  if (encoding_ == Encoding::utf8 || first == EOF) return first;
  const int second = std::getc(file_);
  if (second == EOF) return 0xff;  // half a character
  const int unit = encoding_ == Encoding::utf16_little ? second * 256 + first : first * 256 + second;
  if (unit == 0xa0 || unit == 0xfeff) return ' ';
  return unit < 0x80 ? unit : 0xff;
}

bool HexReader::next_line(std::string& line) {
  line.clear();
  ++line_number_;
  for (int character = next_character(); character != EOF; character = next_character()) {
    if (std::exchange(after_return_, character == '\r') && character == '\n') continue;
    if (character == '\n' || character == '\r') return true;
    if (line.size() == max_line_size) throw std::runtime_error{where() + ": a line has at most 256 MiB"};
    line += static_cast<char>(character);
  }
  if (std::ferror(file_) != 0)
    throw std::system_error{errno, std::generic_category(), "cannot read " + name_};
  return !line.empty();
}

}  // namespace tickferry::cli
