#include "text_file.hpp"

#include <fmt/core.h>
#include <rapidjson/encodedstream.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <stdexcept>
#include <system_error>

namespace tickferry::cli {

/// A file as RapidJSON reads it. Its own stream would wait for a pipe to fill a buffer.
struct FileBytes {
  using Ch = char;

  const char* Peek4() {
    ahead = std::fread(first.data(), 1, first.size(), file.get());
    return first.data();
  }
  char Take() {
    const int byte = taken < ahead ? static_cast<unsigned char>(first.at(taken)) : std::getc(file.get());
    ++taken;
    ended = byte == EOF;
    return static_cast<char>(ended ? 0 : byte);
  }

  std::unique_ptr<std::FILE, void (*)(std::FILE*)> file;
  std::array<char, 4> first{};
  std::size_t ahead = 0;
  std::size_t taken = 0;
  bool ended = false;
};

struct LineWriter {
  using Ch = char;
  void Put(char byte) const { line += byte; }
  std::string& line;
};

struct TextFile::Decoder {
  explicit Decoder(std::FILE* file)
      : bytes{{file, [](std::FILE* open) { static_cast<void>(open == stdin || std::fclose(open) == 0); }}} {}

  // The stream gives zeros at the end, and a file may have some of its own.
  [[nodiscard]] bool at_end() const { return text.Peek() == 0 && bytes.ended; }

  FileBytes bytes;
  rapidjson::AutoUTFInputStream<unsigned, FileBytes> text{bytes};
};

TextFile::TextFile(const std::string& path) : name_{path == "-" ? "standard input" : path} {
  std::FILE* const file = path == "-" ? stdin : std::fopen(path.c_str(), "rb");
  if (file == nullptr) throw std::system_error{errno, std::generic_category(), "cannot open " + path};
  decoder_ = std::make_unique<Decoder>(file);
}

TextFile::~TextFile() = default;

std::string TextFile::where() const { return fmt::format("{}, line {}", name_, line_number_); }

bool TextFile::next_line(std::string& line) {
  using Transcoder = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
  constexpr std::size_t max_line_size = std::size_t{256} << 20U;
  auto& text = decoder_->text;
  line.clear();
  // A line's end is taken only now, because the stream reads one character ahead.
  if (line_number_++ != 0 && text.Take() == '\r' && text.Peek() == '\n') text.Take();
  for (LineWriter out{line}; !decoder_->at_end();) {
    if (text.Peek() == '\n' || text.Peek() == '\r') return true;
    if (line.size() >= max_line_size) throw std::runtime_error{where() + ": a line has at most 256 MiB"};
    if (!Transcoder::Transcode(text, out))
      throw std::runtime_error{where() + ": this is not UTF-8 or UTF-16 text"};
  }
  if (std::ferror(decoder_->bytes.file.get()) != 0)
    throw std::system_error{errno, std::generic_category(), "cannot read " + name_};
  return !line.empty();
}

}  // namespace tickferry::cli
