#pragma once
#include <cstddef>
#include <memory>
#include <string>

#include "commands.hpp"
#include "tickferry/chain.hpp"

namespace tickferry::cli {

/// What `decode` and `encode` share.
struct CodecArguments {
  std::string format;  ///< Empty: it follows from the cipher.
  std::string compression;
  std::string cipher;
  std::string key;
  std::string from = "server";
  bool no_id_byte = false;
  bool plain_if_larger = false;
  std::size_t threshold = CompressionOptions{}.threshold;
  std::size_t piece_size = CodecOptions{}.piece_size;
  std::string file;

  void add_to(CLI::App& command, const std::string& file_help);
  /// The sender's chain for Direction::outbound, else the receiver's. Throws CLI::ValidationError.
  [[nodiscard]] std::unique_ptr<Chain> make_chain(Transport& transport, Direction direction) const;
};

}  // namespace tickferry::cli
