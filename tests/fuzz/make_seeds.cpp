// Writes valid inputs to a folder for each fuzzer, under FOLDER.
#include <filesystem>
#include <fstream>
#include <string>

#include "frame_input.hpp"
#include "raknet_wire.hpp"
#include "tickferry/detail/noise.hpp"
#include "token/vectors.hpp"
#include "webrtc/messages.hpp"

namespace {

using namespace tickferry;
using namespace tickferry::test;

void write(const std::filesystem::path& file, const Bytes& bytes) {
  std::filesystem::create_directories(file.parent_path());
  std::ofstream stream;
  stream.exceptions(std::ios::failbit | std::ios::badbit);
  stream.open(file, std::ios::binary);
  stream << text_of(bytes) << std::flush;
}

void write_datagram_seeds(const std::filesystem::path& folder) {
  write(folder / "script",
        {0, 0, 3, 255, 0, 0, 6, 9, 0, 0, 0, 2, 0, 1, 0, 200, 0, 1, 0, 7, 0, 1, 0, 7, 0, 7, 0, 8, 5});
  detail::NoiseNK client{bytes_of("tickferry native 2"), detail::public_key_of({1}), nullptr};
  Bytes hello{2, 0xa0};
  for (const std::uint8_t byte : client.write({2}, {}).value_or(Bytes{})) hello.push_back(byte);
  Bytes unreliable(40, 2);
  unreliable[1] = 0x40;
  for (const std::uint8_t mode : Bytes{1, 2, 3}) {
    Bytes input{mode};
    if (mode == 3) hello[1] = 0xc0;
    if (mode != 1) append_frame(input, hello);
    append_frame(input, unreliable);
    write(folder / ("seed-" + std::to_string(mode)), input);
  }
}

void write_raknet_seeds(const std::filesystem::path& folder) {
  const Bytes body(300, 0xfe);
  const std::vector<std::vector<Bytes>> conversations{
      {wire_list_ping(), wire_knock(1400), wire_receipts(wire_arrived, 0, 9),
       wire_receipts(wire_missing, 3, 4)},
      {wire_datagram(1, {{.body = {1}, .number = 1, .order = 1}, {.body = {2}, .order = 1, .sequence = 0}}),
       wire_datagram(0, {{.body = {3}, .number = 0, .order = 0}})},
      {wire_datagram(0, {{.body = body, .number = 0, .order = 1, .pieces = 2, .piece = 0}}),
       wire_datagram(1, {{.body = {4}, .number = 1, .order = 1, .pieces = 2, .piece = 1}}),
       wire_datagram(2, {{.body = {5}, .number = 2, .pieces = 3, .piece = 2, .split = 1}}),
       wire_datagram(3, {{.body = {6}, .number = 3, .order = 0}})}};
  for (std::size_t number = 0; number < conversations.size(); ++number) {
    Bytes input;
    for (const Bytes& datagram : conversations[number]) append_frame(input, datagram);
    write(folder / ("seed-" + std::to_string(number)), input);
  }
}

void write_token_seeds(const std::filesystem::path& folder) {
  const std::string to_be_signed = R"({"alg":"HS256"}
{"sub":"ada","aud":["us1","eu1"],"exp":2000.5,"nbf":1,"jti":"1","party":{"size":[3]}})";
  int number = 0;
  for (const std::string& seed : std::vector<std::string>{hs256_token, es256_token, to_be_signed})
    write(folder / ("seed-" + std::to_string(number++)), {seed.begin(), seed.end()});
}

void write_webrtc_seeds(const std::filesystem::path& folder) {
  using namespace test::webrtc;
  const std::string offer =
      offer_text(some_digest, "actpass", "a=max-message-size:262144\r\na=identity:e30=\r\n");
  write(folder / "sdp" / "seed", {offer.begin(), offer.end()});
  Bytes check{0,  1,  0, 36, 0x21, 0x12, 0xa4, 0x42, 1,   2, 3, 4,    5, 6, 7, 8, 9, 10,
              11, 12, 0, 6,  0,    3,    'a',  ':',  'b', 0, 0, 0x25, 0, 0, 0, 8, 0, 20};
  check.resize(check.size() + 20);
  write(folder / "stun" / "seed", check);

  // Each step begins with what it is; see channels_fuzzer.cpp.
  const std::vector<std::pair<std::uint8_t, Bytes>> steps{
      {0, data_chunk(1, 3, 0, unordered | begins)},
      {0, data_chunk(2, 3, 0, unordered | ends)},
      {0, data_chunk(3, 1, 2, whole)},
      {1, {1, 0, 0x80, 'a'}},
      {1, {3, 0, 0x41, 0, 0, 0, 1, 'b'}},
      {1, {5, 0, 0, 0, 0, 7, 'b', 'y', 'e'}},
      {2, {0, 200}},
      {2, {2, 30}},
      {2, {3, 30}},
      {0, chunk_of(3, 0, {0, 0, 0, 2, 0, 1, 0, 0, 0, 1, 0, 0, 0, 2, 0, 3})},
      {3, {40}},
      {0, chunk_of(192, 0, {0, 0, 0, 4, 0, 1, 0, 2})},
      {0, chunk_of(4, 0, {0, 1, 0, 12, 0, 0, 0, 0, 0, 0, 0, 1})},
      {4, {}},
      {5, {1}},
      {4, {}},
      {0, chunk_of(130, 0, {0, 13, 0, 18, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 3})},
      {0, chunk_of(6, 0, {0, 12, 0, 6, 'n', 'o'})}};
  for (const std::uint8_t dialect : Bytes{0, 1, 2}) {
    Bytes input{dialect};
    for (auto [kind, bytes] : steps) {
      bytes.insert(bytes.begin(), kind);
      append_frame(input, bytes);
    }
    write(folder / "channels" / ("seed-" + std::to_string(dialect)), input);
  }
}

void write_quic_seeds(const std::filesystem::path& folder) {
  constexpr std::uint8_t datagram = 0xff;
  Bytes piece{datagram, 0xe1, 7, 0, 2};
  piece.resize(80, 'p');
  const std::vector<std::vector<Bytes>> conversations{
      {{0, 3, 2, 'h', 'i', 0x40}, {1, 31, 1, '!'}, {0, 3, 'a', 'b', 'c'}, {0x40}},
      {{2, 32, 4, 0, 'a', '.', 'b', 4, 1, 5, 0x40, 64}, {2, 5, 2, 2, 'u', 'r', 't', 1, 9}},
      {{datagram, 1, 'a'}, {datagram, 0x21, 5, 'b'}, {datagram, 0x61, 4, 'c'}},
      {{datagram, 0xe1, 7, 1, 2, 'z'}, piece}};
  for (std::size_t number = 0; number < 2 * conversations.size(); ++number) {
    Bytes input{static_cast<std::uint8_t>(number % 2)};
    for (const Bytes& step : conversations[number / 2]) append_frame(input, step);
    write(folder / "quic_receiver" / ("seed-" + std::to_string(number)), input);
  }
  // Each way of meddling, at each of a handshake's seven messages.
  for (std::uint8_t choice = 0; choice < 28; ++choice)
    write(folder / "quic_handshake" / ("seed-" + std::to_string(choice)), {choice, 4, 0, 0, 1});
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::filesystem::path folder = argv[1];
  Bytes text;
  for (unsigned index = 0; index < 400; ++index)
    text.push_back(static_cast<std::uint8_t>(index * index % 23));
  const std::vector<Batches> streams{
      {{{1}}, {{2, 3}, text}}, {std::vector<Bytes>(64, {7})}, {{Bytes(70'000, 9)}}};

  const std::vector<FuzzCodec> codecs = fuzz_codecs();
  for (std::size_t number = 0; number < codecs.size() * streams.size(); ++number) {
    const FuzzCodec& codec = codecs[number % codecs.size()];
    WiredChain sender{{.format = codec.format}};
    sender.chain.enable_compression(
        {.algorithm = codec.compression, .threshold = 32, .id_byte = codec.id_byte});
    Bytes input{static_cast<std::uint8_t>(number % codecs.size())};
    for (const Bytes& frame : sender.encode(streams[number / codecs.size()])) {
      if (frame.size() <= UINT16_MAX) append_frame(input, frame);
    }
    write(folder / "frames" / ("seed-" + std::to_string(number)), input);
  }
  for (const std::uint8_t number : Bytes{0, 1, 2, 3, 4, 5}) {
    WiredChain sender{{.format = Format::nethernet, .piece_size = std::size_t{8} << (number / 2U * 3U)}};
    sender.chain.enable_compression({.algorithm = number % 2 == 0 ? Compression::off : Compression::deflate});
    Bytes input{number};
    for (const Bytes& message : sender.encode({{{1}}, {text}, std::vector<Bytes>(6, text)}))
      append_frame(input, message);
    write(folder / "pieces" / ("seed-" + std::to_string(number)), input);
  }
  write_datagram_seeds(folder / "datagrams");
  write_quic_seeds(folder);
  write_raknet_seeds(folder / "raknet");
  write_token_seeds(folder / "token");
  write_webrtc_seeds(folder);
  write(folder / "trace" / "seed",
        {0, 0, 0, 0, 1, 0, 0, 0, 7, 0, 0, 0, 0, 2, 0, 0, 0, 8, 9, 255, 255, 255, 255, 1, 0, 0, 0, 6});
}
