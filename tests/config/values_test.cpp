// What loads, and to which values.
#include <array>
#include <random>
#include <utility>

#include "config/refusal.hpp"
#include "support/scratch_folder.hpp"
#include "support/utf16.hpp"
#include "tickferry/detail/config_values.hpp"

namespace tickferry::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::HasSubstr;

TEST(ConfigValues, T1_AutomaticThreadCountIsAtLeastOne) {
  for (const std::size_t cores : {0U, 1U, 2U, 3U}) EXPECT_EQ(detail::thread_count(0, cores), 1U);
  EXPECT_EQ(detail::thread_count(0, 4), 2U);
  EXPECT_EQ(detail::thread_count(0, 64), 62U);
  EXPECT_EQ(detail::thread_count(5, 0), 5U);
}

TEST(ConfigValues, T4_AnEmptyFileGivesFiniteLimitsThatPrintAndLoadAgain) {
  const Config config = Config::parse("");
  EXPECT_EQ(config, Config{});
  const Config effective = config.effective();
  const Limits& limits = effective.limits;
  const SiteOptions& site = effective.sites.at("main").options;
  for (const std::size_t limit : {limits.max_connections,
                                  limits.max_batch,
                                  limits.max_packets,
                                  limits.handshake_max_batch,
                                  limits.handshake_receive_bytes,
                                  limits.handshake_receive_frames,
                                  limits.send_bytes,
                                  limits.send_batches,
                                  limits.total_send_bytes,
                                  limits.total_send_batches,
                                  limits.receive_bytes,
                                  limits.receive_frames,
                                  limits.total_receive_bytes,
                                  limits.total_receive_frames,
                                  limits.decoded_bytes,
                                  limits.decoded_batches,
                                  limits.total_decoded_bytes,
                                  limits.total_decoded_batches,
                                  site.capacity,
                                  site.capacity_bytes,
                                  site.max_keys,
                                  effective.operations.max_body}) {
    EXPECT_GT(limit, 0U);
    EXPECT_LE(limit, 1024 * Limits::MiB);
  }
  EXPECT_THAT(config.to_toml(), HasSubstr("\nmax_batch = \"16 MiB\"\n"));
  EXPECT_EQ(Config::parse(config.to_toml()), effective);
}

TEST(ConfigValues, TheOffloadPoolIsBounded) {
  EXPECT_EQ(Config::parse("[offload]\nthreads = 16\ncapacity = 5\ncapacity_bytes = '1 KiB'").offload,
            (OffloadConfig{16, 5, 1024}));
  for (const char* bad : {"threads = 0", "threads = 257", "capacity = 0", "capacity_bytes = 0"})
    EXPECT_THROW(Config::parse(std::string{"[offload]\n"} + bad), ConfigError) << bad;
}

TEST(ConfigValues, UnsetValuesFollowTheOthers) {
  const Config config =
      Config::parse("network.async = false\ncodec.format = 'native'\n[sites.a]").effective();
  EXPECT_EQ(config.codec.compression, Compression::lz4);
  EXPECT_EQ(config.codec.cipher, Cipher::aes_gcm_salted);
  EXPECT_EQ(Config{}.effective().codec.cipher, std::nullopt);
  EXPECT_EQ(config.inspector.watchdog, 0s);
  EXPECT_FALSE(config.sites.contains("main"));
  EXPECT_EQ(Config{}.effective().inspector.watchdog, 1s);
  EXPECT_EQ(Config::parse("network.async = false\ninspector.watchdog = '3s'").effective().inspector.watchdog,
            3s);
}

TEST(ConfigValues, EveryLayoutLoadsLikeTheCleanFile) {
  const std::string clean = R"([network]
async = true
threads = 0            # automatic

[codec]
format = "bedrock"
compression = "deflate"
threshold = 256

[limits]
max_batch = "16 MiB"

[pools.bulk]
threads = 2

[sites.main]
pool = "default"
capacity = 1024
budget = "2 ms"

[inspector]
listen = "127.0.0.1:9470"
)";
  Config expected;
  expected.codec.compression = Compression::deflate;
  expected.pools["bulk"].threads = 2;
  expected.sites["main"];
  expected.inspector.listen = "127.0.0.1:9470";

  std::string windows = "\xEF\xBB\xBF";
  for (const char c : clean) windows += c == '\n' ? "\r\n"s : std::string(1, c);
  const std::string dotted =
      "codec.compression = 'deflate'\npools.bulk.threads = 2\nsites.main.budget = '2ms'\n"
      "inspector.listen = '127.0.0.1:9470'";
  const std::string inline_tables =
      "codec = {compression = 'deflate'}\npools = {bulk = {threads = 2}}\nsites = {main = {}}\n"
      "inspector = {listen = '127.0.0.1:9470'}";
  for (const std::string& text : {clean, windows, dotted, inline_tables}) {
    EXPECT_EQ(Config::parse(text), expected) << text;
  }
  EXPECT_EQ(Config::parse("\xEF\xBB\xBF"), Config{});
}

TEST(ConfigValues, AFileInUtf16LoadsLikeAnyOther) {
  const test::ScratchFolder folder;
  for (const bool little_endian : {true, false}) {
    const std::string file = folder.write(
        "wide.toml", test::saved_as_utf16(u"[recording]\r\ndirectory = 'é🎮'\r\n", little_endian));
    EXPECT_EQ(Config::load(file).recording.directory, "é🎮");
  }
}

TEST(ConfigValues, AWideFileNeedsNoByteOrderMarkAndMayBeUtf32) {
  const test::ScratchFolder folder;
  const std::u32string text = U"[recording]\r\ndirectory = '//é\\./日本'\n";
  for (const std::u32string& mark : {std::u32string{}, std::u32string{U"\uFEFF"}}) {
    for (const std::vector<unsigned>& shifts :
         {std::vector{0U, 8U}, {8, 0}, {0, 8, 16, 24}, {24, 16, 8, 0}}) {
      std::string bytes;
      for (const char32_t unit : mark + text) {
        for (const unsigned shift : shifts) bytes += static_cast<char>(unit >> shift);
      }
      EXPECT_EQ(Config::load(folder.write("wide.toml", bytes)).recording.directory, "//é\\./日本");
    }
  }
}

TEST(ConfigValues, APathMayBeLongerThanALineOfTheLog) {
  const std::string path(3000, 'a');
  EXPECT_EQ(Config::parse("recording.directory = '" + path + "'").recording.directory, path);
}

TEST(ConfigValues, AFileThatIsNotTextIsRefusedWithItsLine) {
  const test::ScratchFolder folder;
  for (const std::string& bytes :
       {test::saved_as_utf16(u"[log]\n# \xD83C\n"), test::saved_as_utf16(u"[log]\r\n# \xD83C"),
        test::saved_as_utf16(u"[log]\n# \xDFAE\n"), std::string{"[log]\n# caf\xE9\n"}}) {
    EXPECT_EQ(error_of([&] { Config::load(folder.write("broken.toml", bytes)); }).problems().at(0).line, 2U);
  }
}

TEST(ConfigValues, OneTableOfALargerFileLoadsAlone) {
  const std::string text = "motd = 'hi'\n[server.ferry.network]\nthreads = 3\n[broken.log]\nlevle = 'off'";
  EXPECT_EQ(Config::parse(text, "server.ferry").network.threads, 3U);
  EXPECT_THAT(refusal_of(text, "broken").what(), HasSubstr("line 5: broken.log.levle: unknown key"));
  EXPECT_THAT(refusal_of(text, "server.fery").what(), HasSubstr("the nearest is \"ferry\""));
  EXPECT_THAT(refusal_of(text, "motd").what(), HasSubstr("line 1: motd: expected a table"));
}

TEST(ConfigValues, SizesTakeTheUsualSpellings) {
  const std::vector<std::pair<std::string, std::size_t>> cases{
      {"4096", 4096},         {"'4096'", 4096},      {"0x10", 16},
      {"'16 MiB'", 16777216}, {"'16MiB'", 16777216}, {"' 16 mib '", 16777216},
      {"'16M'", 16777216},    {"'1.5 MB'", 1500000}, {"'64k'", 65536},
      {"'64 KB'", 64000},     {"'.5 KiB'", 512},     {"'1_000 bytes'", 1000},
      {"'10.00 B'", 10},      {"'1.001 kB'", 1001},  {"'2\u00A0GiB'", 2147483648},
  };
  for (const auto& [text, bytes] : cases) {
    EXPECT_EQ(Config::parse("limits.receive_bytes = " + text).limits.receive_bytes, bytes) << text;
  }
}

TEST(ConfigValues, TimesTakeTheUsualSpellings) {
  const std::vector<std::pair<std::string, Duration>> cases{
      {"'2ms'", 2ms},
      {"'2 ms'", 2ms},
      {"'5 seconds'", 5s},
      {"'1.5s'", 1500ms},
      {"'250us'", 250us},
      {"'250\u00B5s'", 250us},
      {"'250 \u03BCs'", 250us},
      {"'5m'", 5min},
      {"'0.1 H'", 6min},
      {"0", 0s},
      {"'0'", 0s},
      {"'forever'", forever},
  };
  for (const auto& [text, span] : cases) {
    EXPECT_EQ(Config::parse("sites.a.budget = " + text).sites.at("a").options.budget, span) << text;
  }
  EXPECT_EQ(detail::parse_duration("0.25 s"), 250ms);
  for (const char* text : {"", "5", "s", "-1s", "1..5s", "1 s s", "1e3 s", "9999999999 s", "forever"}) {
    EXPECT_FALSE(detail::parse_duration(text)) << text;
  }
}

TEST(ConfigValues, AddressesTakeAPortAHostOrBrackets) {
  const auto parsed = [](std::string_view text) {
    const auto address = detail::parse_address(text);
    return address ? address->host + ' ' + std::to_string(address->port) : "refused";
  };
  EXPECT_EQ(parsed("9470"), "127.0.0.1 9470");
  EXPECT_EQ(parsed("[::1]:0"), "::1 0");
  EXPECT_EQ(parsed("game-1.example:65535"), "game-1.example 65535");
  for (const char* text : {"", ":80", "host", "host:", "host:65536", "host:-1", "host:80x", "::1:80",
                           "[host]:80", "a b:80", "http://host:80", "127.0.0.256:80", "[127.0.0.1]:80"}) {
    EXPECT_EQ(parsed(text), "refused") << text;
  }
  for (const char* host : {"127.0.0.1", "127.9.9.9", "::1", "LocalHost", "::ffff:127.0.0.1"}) {
    EXPECT_TRUE(detail::is_loopback(host)) << host;
  }
  for (const char* host :
       {"", "0.0.0.0", "::", "128.0.0.1", "127.example", "localhost.example", "::127.0.0.1"}) {
    EXPECT_FALSE(detail::is_loopback(host)) << host;
  }
}

/// Valid configurations in which every field varies.
class RandomConfigs {
 public:
  Config next() {
    Config config;
    config.network = {.async = chance(), .threads = below(100), .compression_cache = chance() ? 0 : amount()};
    config.codec = codec();
    config.limits = limits();
    for (auto n = below(3); n > 0; --n)
      config.pools["p-" + std::to_string(below(99))].threads = 1 + below(99);
    for (auto n = below(3); n > 0; --n) {
      SiteConfig& site = config.sites[std::to_string(below(99))];
      if (!config.pools.empty() && chance()) site.pool = config.pools.begin()->first;
      site.options = {amount(), amount(), chance() ? forever : span(), amount(), span()};
    }
    if (chance()) config.inspector = {"[::]:1", path(), "", span()};
    if (chance()) config.inspector = {"1", "", "TOKEN_1", std::nullopt};
    const Duration timeout = span();
    config.operations = {"2", "", "TOKEN", 1 + below(99), amount(), 1 + below(99), timeout, timeout + span()};
    if (chance()) config.operations.token_file = std::exchange(config.operations.token_env, "");
    if (chance()) config.remote = {"localhost:3", path(), path(), path()};
    config.log.level = static_cast<LogLevel>(below(5));
    return config;
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  bool chance() { return below(2) == 0; }
  std::size_t amount() {
    const std::size_t unit = std::array<std::size_t, 4>{1, 1000, 1024, Limits::MiB}[below(4)];
    return unit * (1 + below(900));
  }
  Duration span() {
    const Duration unit = std::array<Duration, 4>{1000001ns, 1001us, 1ms, 1s}[below(4)];
    return unit * static_cast<Duration::rep>(1 + below(3600));
  }
  std::string path() {
    const std::array pieces{"a", "/", "\\", "\"", "'", " ", "#", "é", "日", "[", "."};
    std::string text;
    for (auto n = 1 + below(12); n > 0; --n) text += pieces[below(pieces.size())];
    return text;
  }

  CodecOptions codec() {
    CodecOptions codec;
    codec.format = static_cast<Format>(below(3));
    if (const auto any = static_cast<Compression>(below(5)); supports(codec.format, any))
      codec.compression = any;
    if (const auto any = static_cast<Cipher>(below(4)); supports(codec.format, any)) codec.cipher = any;
    codec.threshold = chance() ? 0 : amount();
    codec.level = static_cast<int>(1 + below(12));
    codec.id_byte = codec.compression != Compression::snappy;
    return codec;
  }

  Limits limits() {
    Limits l;
    for (std::size_t* field : {&l.max_connections,
                               &l.max_batch,
                               &l.max_packets,
                               &l.handshake_max_batch,
                               &l.handshake_receive_bytes,
                               &l.handshake_receive_frames,
                               &l.cut_batch_bytes,
                               &l.cut_batch_packets,
                               &l.broadcast_threshold,
                               &l.low_watermark,
                               &l.send_batches,
                               &l.total_send_bytes,
                               &l.total_send_batches,
                               &l.receive_bytes,
                               &l.receive_frames,
                               &l.total_receive_bytes,
                               &l.total_receive_frames,
                               &l.decoded_bytes,
                               &l.decoded_batches,
                               &l.total_decoded_bytes,
                               &l.total_decoded_batches,
                               &l.packet_rate,
                               &l.byte_rate}) {
      *field = amount();
    }
    l.high_watermark = l.low_watermark + amount();
    l.send_bytes = l.high_watermark + amount();
    l.handshake_timeout = chance() ? forever : span();
    l.close_timeout = span();
    l.rate_burst = span();
    l.on_send_overflow = static_cast<SendOverflow>(below(2));
    l.on_receive_overflow = static_cast<ReceiveOverflow>(below(2));
    return l;
  }

  std::mt19937 random_{11};
};

TEST(ConfigValues, PrintedTomlLoadsBackToTheSameValues) {
  RandomConfigs configs;
  for (int round = 0; round < 500; ++round) {
    const Config config = configs.next();
    const std::string text = config.to_toml();
    ASSERT_EQ(Config::parse(text), config.effective()) << text;
  }
}

}  // namespace
}  // namespace tickferry::test
