#pragma once
// Hex as people paste it: either case, 0x prefixes, any line ending, blank lines, a byte order mark, UTF-16.
#include <cstddef>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tickferry/bytes.hpp"

namespace tickferry::cli {

/// The words between a line's spaces. Throws std::invalid_argument, naming the column, for anything else.
std::vector<Bytes> parse_hex_words(std::string_view line);
Bytes join(const std::vector<Bytes>& words);
void append_hex(std::string& text, ByteView bytes);

/// Reads a file, or standard input for "-", a line at a time. Throws std::runtime_error.
class HexReader {
 public:
  explicit HexReader(const std::string& path);
  HexReader(const HexReader&) = delete;
  HexReader& operator=(const HexReader&) = delete;
  ~HexReader();

  /// The words of the next line that has any.
  std::optional<std::vector<Bytes>> next();
  /// The file and the line last read, for messages.
  [[nodiscard]] std::string where() const;

 private:
  enum class Encoding { unknown, utf8, utf16_little, utf16_big };

  int next_character();
  bool next_line(std::string& line);

  std::string name_;
  std::FILE* file_;
  Encoding encoding_ = Encoding::unknown;
  bool had_words_ = false;
  bool after_return_ = false;
  std::size_t line_number_ = 0;
};

}  // namespace tickferry::cli
