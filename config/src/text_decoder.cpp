#include "tickferry/detail/text_decoder.hpp"

#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail {
namespace {

/// A path is the standard library's one way to UTF-8 that is not deprecated. Making one throws for bad text.
std::string to_utf8(const std::filesystem::path& wide) {
  const std::u8string text = wide.u8string();
  return {text.begin(), text.end()};
}

}  // namespace

// Text begins with a byte order mark or with ASCII, whose high bytes are zero.
TextDecoder::TextDecoder(std::function<int()> next_byte) : next_byte_{std::move(next_byte)} {
  for (int byte = 0; ahead_.size() < 4 && (byte = next_byte_()) != EOF;) ahead_ += static_cast<char>(byte);
  big_endian_ = ahead_.starts_with('\0') || ahead_.starts_with("\xFE\xFF");
  if (big_endian_ || ahead_.find('\0') == 1 || ahead_.starts_with("\xFF\xFE"))
    width_ = ahead_.starts_with(std::string(2, '\0')) || ahead_.ends_with(std::string(2, '\0')) ? 4 : 2;
}

std::optional<char32_t> TextDecoder::next_unit() {
  std::optional<char32_t> unit;
  for (std::size_t index = 0; index < width_; ++index) {
    const int byte = ahead_.empty() ? next_byte_() : static_cast<unsigned char>(ahead_.front());
    if (byte == EOF) break;
    if (!ahead_.empty()) ahead_.erase(0, 1);
    unit = unit.value_or(0) | static_cast<char32_t>(byte) << 8 * (big_endian_ ? width_ - 1 - index : index);
  }
  return unit;
}

std::string TextDecoder::next_line(std::size_t most) {
  std::string line;
  std::u32string wide;
  while (const std::optional<char32_t> unit = next_unit()) {
    width_ == 1 ? line.push_back(static_cast<char>(*unit)) : wide.push_back(*unit);
    if (*unit == '\n' || *unit == '\r' || line.size() + wide.size() > most) break;
  }
  const bool is_first = line_number_ == 0;
  if (!after_cr_ || (line != "\n" && wide != U"\n")) ++line_number_;
  if (line.size() + wide.size() > most) return std::string(most + 1, '?');
  try {
    if (width_ == 2) line = to_utf8(std::u16string{wide.begin(), wide.end()});
    if (width_ == 4) line = to_utf8(wide);
  } catch (const std::runtime_error&) {
    throw NotText{line_number_};
  }
  if (find_invalid_utf8(line) != std::string::npos) throw NotText{line_number_};
  after_cr_ = line.ends_with('\r');
  return is_first ? std::string{without_bom(line)} : line;
}

std::string read_text(const std::filesystem::path& file, std::size_t most) {
  errno = 0;
  std::ifstream in{file, std::ios::binary};
  if (!in) throw std::system_error{errno, std::generic_category(), "cannot open the file"};
  TextDecoder decoder{[&in] { return in.get(); }};
  std::string text;
  for (std::string line; text.size() <= most && !(line = decoder.next_line(most)).empty();) text += line;
  if (in.bad()) throw std::system_error{errno, std::generic_category(), "cannot read the file"};
  return text;
}

}  // namespace tickferry::detail
