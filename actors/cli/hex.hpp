#pragma once
// Hex as people paste it: either case, 0x prefixes, any line ending, blank lines, a byte order mark, UTF-16.
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tickferry/bytes.hpp"
#include "tickferry/detail/text_decoder.hpp"

namespace tickferry::cli {

/// The words between a line's spaces. Throws std::invalid_argument, naming the column, for anything else.
std::vector<Bytes> parse_hex_words(std::string_view line);
Bytes join(const std::vector<Bytes>& words);
std::string as_hex(ByteView bytes);

/// Reads a file, or standard input for "-", a line at a time. Throws std::runtime_error.
class HexReader {
 public:
  explicit HexReader(const std::string& path);

  /// The words of the next line that has any.
  std::optional<std::vector<Bytes>> next();
  /// The file and the line last read, for messages.
  [[nodiscard]] std::string where() const;

 private:
  std::string name_;
  std::unique_ptr<std::FILE, void (*)(std::FILE*)> file_;
  detail::TextDecoder text_;
  bool had_words_ = false;
};

}  // namespace tickferry::cli
