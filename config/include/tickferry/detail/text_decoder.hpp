#pragma once
// Not API: the one way in which a file's bytes become text.
#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>

namespace tickferry::detail {

struct NotText : std::runtime_error {
  explicit NotText(std::size_t line_number)
      : std::runtime_error{"this is not UTF-8 or UTF-16 text; save the file as UTF-8"}, line{line_number} {}
  std::size_t line;
};

/// Turns UTF-8, UTF-16 or UTF-32 into UTF-8 with no byte order mark. It goes a line at a time, so it can
/// follow a pipe. One thread at a time.
class TextDecoder {
 public:
  /// `next_byte` gives EOF at the end.
  explicit TextDecoder(std::function<int()> next_byte);

  /// The text up to and with the next CR or LF; empty at the end. If that has more than `most` bytes, only
  /// its size says so. Throws NotText.
  std::string next_line(std::size_t most);
  /// Of the last line, from 1. CR and LF together end one.
  [[nodiscard]] std::size_t line_number() const noexcept { return line_number_; }

 private:
  std::optional<char32_t> next_unit();

  std::function<int()> next_byte_;
  std::string ahead_;  // the first bytes, which show the encoding
  std::size_t width_ = 1;
  bool big_endian_ = false;
  std::size_t line_number_ = 0;
  bool after_cr_ = false;
};

/// Stops once it has more than `most` bytes, so an endless device ends too. Throws std::system_error or
/// NotText, which do not name the file.
std::string read_text(const std::filesystem::path& file, std::size_t most);

}  // namespace tickferry::detail
