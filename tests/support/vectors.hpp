#pragma once
// The cases under ../shared/vectors. A test that includes this links nlohmann_json::nlohmann_json.
#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "support/shared_files.hpp"
#include "tickferry/bytes.hpp"
#include "tickferry/codec_options.hpp"

namespace tickferry::test {

using PacketList = std::vector<Bytes>;

inline Bytes from_hex(std::string_view hex) {
  Bytes bytes;
  for (std::size_t at = 0; at < hex.size(); at += 2) {
    bytes.push_back(static_cast<std::uint8_t>(std::stoi(std::string{hex.substr(at, 2)}, nullptr, 16)));
  }
  return bytes;
}

inline Key key_from_hex(std::string_view hex) {
  Key key{};
  const Bytes bytes = from_hex(hex);
  std::copy_n(bytes.begin(), std::min(bytes.size(), key.size()), key.begin());
  return key;
}

/// The hex words of one line.
inline PacketList words_from_hex(const std::string& line) {
  PacketList packets;
  std::istringstream words{line};
  for (std::string word; words >> word;) packets.push_back(from_hex(word));
  return packets;
}

/// One direction of one Bedrock connection, from fresh cipher state.
struct VectorCase {
  std::string name;
  std::filesystem::path frames_file;
  std::filesystem::path packets_file;
  CompressionOptions compression;
  Cipher cipher = Cipher::none;
  std::string key_hex;
  Key key{};
  std::string expect;  ///< "ok", or the name of the Cause that frame `good_frames + 1` fails with.
  std::size_t good_frames = 0;
  std::vector<Bytes> frames;
  std::vector<PacketList> batches;  ///< What the good frames decode to.
};

template <class Enum>
Enum named(const std::string& name, std::initializer_list<Enum> values) {
  for (const Enum value : values) {
    if (to_string(value) == name) return value;
  }
  throw std::runtime_error{"a vector names the unknown algorithm " + name};
}

inline VectorCase load_vector(std::filesystem::path json_file) {
  const auto json = nlohmann::json::parse(read_file(json_file));
  VectorCase loaded;
  loaded.name = json_file.stem().string();
  loaded.frames_file = json_file.replace_extension(".frames");
  loaded.packets_file = json_file.replace_extension(".packets");
  loaded.compression = {
      .algorithm = named(json.at("compression").get<std::string>(),
                         {Compression::off, Compression::none, Compression::deflate, Compression::snappy}),
      .threshold = json.at("threshold").get<std::size_t>(),
      .id_byte = json.value("id_byte", true)};
  loaded.cipher =
      named(json.at("cipher").get<std::string>(), {Cipher::none, Cipher::bedrock_ctr, Cipher::bedrock_cfb8});
  if (loaded.cipher != Cipher::none) loaded.key_hex = json.at("key").get<std::string>();
  loaded.key = key_from_hex(loaded.key_hex);
  loaded.expect = json.at("expect").get<std::string>();
  loaded.good_frames = json.at("good_frames").get<std::size_t>();
  std::istringstream frames{read_file(loaded.frames_file)};
  for (std::string line; std::getline(frames, line);) loaded.frames.push_back(from_hex(line));
  std::istringstream batches{read_file(loaded.packets_file)};
  for (std::string line; std::getline(batches, line);) loaded.batches.push_back(words_from_hex(line));
  return loaded;
}

/// Every case, subfolders included, by name. Call TICKFERRY_REQUIRE_SHARED("vectors") first.
inline std::vector<VectorCase> load_vectors() {
  std::vector<VectorCase> cases;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{shared_path("vectors")}) {
    std::filesystem::path path = entry.path();
    if (path.extension() == ".frames") cases.push_back(load_vector(path.replace_extension(".json")));
  }
  if (cases.empty()) throw std::runtime_error{"no cases in " + shared_path("vectors").string()};
  std::sort(cases.begin(), cases.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
  return cases;
}

}  // namespace tickferry::test
